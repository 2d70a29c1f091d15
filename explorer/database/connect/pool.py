"""A thread-safe connection pool, in which every wait can be cancelled."""

import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from typing import Any

from sqlalchemy import Executable, NullPool, create_engine
from sqlalchemy.exc import DBAPIError

from explorer.common.errors import ConnectionLostError, ExplorerError
from explorer.common.jobs import run_checkpoint
from explorer.database.connect import query_log
from explorer.database.connect.driver_errors import (
    translate_connect_error,
    translate_query_error,
    unwrap_driver_error,
)
from explorer.database.connect.pooled_connection import (
    POLL_SECONDS,
    BatchTransform,
    PooledConnection,
    ServerUnresponsiveError,
)
from explorer.database.connect.server import STATEMENT_TIMEOUT_SECONDS, Server

MAX_CONNECTIONS = 4


class ConnectionPool:
    def __init__(self, server: Server) -> None:
        self._server = server
        self.statement_timeout_seconds: float = STATEMENT_TIMEOUT_SECONDS
        self.engine = create_engine(
            f"{server.dialect}://",
            creator=server.connect,
            poolclass=NullPool,
            skip_autocommit_rollback=True,
            hide_parameters=True,
            _initialize=False,  # five round trips, for facts that plain SELECTs do not need
        )
        self._semaphore = threading.Semaphore(MAX_CONNECTIONS)
        self._lock = threading.Lock()
        # Maps each idle connection to the time of its release, oldest first.
        self._idle_connections: dict[PooledConnection, float] = {}
        self._idle_timer: threading.Timer | None = None
        # Logins in progress whose job was cancelled. The next job that connects reuses one.
        self._unclaimed_logins: list[Future[PooledConnection]] = []
        self._is_closed = False

    def fetch_rows(
        self, statement: Executable, transform_batch: BatchTransform = iter
    ) -> list[Any]:
        """Returns the rows of `statement`, retrying once if an idle connection was lost."""
        with self._acquire_permit():
            if connection := self._pop_idle_connection():
                try:
                    return self._fetch_and_release(connection, statement, transform_batch)
                except ServerUnresponsiveError:
                    self.close_idle_connections()
                    raise
                except ConnectionLostError:
                    # The other idle connections may be stale too. A read is safe to repeat.
                    query_log.log_query_retry(statement, "an idle connection was lost")
                    self.close_idle_connections()
            return self._fetch_and_release(self._open_connection(), statement, transform_batch)

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            if self._idle_timer:
                self._idle_timer.cancel()
        self.close_idle_connections()  # a running statement stops at its next `_run_checkpoint`

    def _run_checkpoint(self) -> None:
        run_checkpoint()
        if self._is_closed:
            raise ExplorerError(f"{self._server.source.title} has been closed.")

    @contextmanager
    def _acquire_permit(self) -> Iterator[None]:
        self._run_checkpoint()
        while not self._semaphore.acquire(timeout=POLL_SECONDS):
            self._run_checkpoint()
        try:
            yield
        finally:
            self._semaphore.release()

    def _pop_idle_connection(self) -> PooledConnection | None:
        with self._lock:
            return self._idle_connections.popitem()[0] if self._idle_connections else None

    def close_idle_connections(self) -> None:
        while connection := self._pop_idle_connection():
            connection.close()

    def _release_connection(self, connection: PooledConnection) -> None:
        with self._lock:
            if connection.is_reusable and not self._is_closed:
                self._idle_connections[connection] = time.monotonic()
                self._start_idle_timer()
                return
        connection.close()

    def _start_idle_timer(self) -> None:
        """Schedules the oldest idle connection's expiry. The caller holds `_lock`."""
        timeout = self._server.idle_timeout
        if timeout and self._idle_connections and not self._idle_timer:
            delay = min(self._idle_connections.values()) + timeout - time.monotonic()
            self._idle_timer = threading.Timer(delay, self._close_expired_connections, [timeout])
            self._idle_timer.daemon = True
            self._idle_timer.start()

    def _close_expired_connections(self, timeout: float) -> None:
        with self._lock:
            cutoff = time.monotonic() - timeout
            expired_connections = [
                connection
                for connection, release_time in self._idle_connections.items()
                if release_time <= cutoff
            ]
            for connection in expired_connections:
                del self._idle_connections[connection]
            self._idle_timer = None
            self._start_idle_timer()
        for connection in expired_connections:
            connection.close()

    def _open_connection(self) -> PooledConnection:
        """Logs in on a thread that can be abandoned, because no driver can interrupt a login."""
        with self._lock:
            pending_login = self._unclaimed_logins.pop() if self._unclaimed_logins else None
        login_future: Future[PooledConnection] = pending_login or Future()

        def run_login() -> None:
            start_time = time.perf_counter()
            try:
                connection = PooledConnection(self._server, self.engine.connect())
            except Exception as error:
                query_log.log_connect_error(self._server.source, error)
                login_future.set_exception(error)
            else:
                query_log.log_connect(self._server.source, time.perf_counter() - start_time)
                login_future.set_result(connection)

        if not pending_login:
            threading.Thread(target=run_login, daemon=True).start()
        try:
            while not wait([login_future], POLL_SECONDS).done:
                self._run_checkpoint()
        except BaseException:
            with self._lock:
                self._unclaimed_logins.append(login_future)
            login_future.add_done_callback(self._close_unclaimed_login)
            raise
        try:
            return login_future.result()
        except ExplorerError:
            raise
        except Exception as error:
            raise translate_connect_error(self._server.source, unwrap_driver_error(error)) from None

    def _fetch_and_release(
        self, connection: PooledConnection, statement: Executable, transform_batch: BatchTransform
    ) -> list[Any]:
        source = self._server.source
        try:
            return connection.fetch_rows(
                statement, transform_batch, self.statement_timeout_seconds, self._run_checkpoint
            )
        except DBAPIError as error:
            if error.connection_invalidated:
                raise ConnectionLostError(f"The connection to {source.title} was lost.") from None
            raise translate_query_error(source, unwrap_driver_error(error)) from None
        except (ValueError, TypeError, ArithmeticError) as error:  # a value of the wrong type
            raise translate_query_error(source, error) from None
        finally:
            self._release_connection(connection)

    def _close_unclaimed_login(self, login_future: Future[PooledConnection]) -> None:
        with self._lock:
            if login_future not in self._unclaimed_logins:
                return
            self._unclaimed_logins.remove(login_future)
        if not login_future.exception():
            login_future.result().close()

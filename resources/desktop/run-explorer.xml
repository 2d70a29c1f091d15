<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-mjrun">
    <comment>MemberJunction run</comment>
    <sub-class-of type="application/vnd.sqlite3"/>
    <icon name="run-explorer"/>
    <glob pattern="*.mjrun"/>
  </mime-type>
</mime-info>

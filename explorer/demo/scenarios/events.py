"""Event planning: parallel sub-agents, and loops at, over and with a zero iteration limit."""

from explorer.demo.agents import AgentRun
from explorer.demo.association import build_member
from explorer.demo.context import Context
from explorer.demo.definitions import Action, Agent, ForEach, Task, While, Workflow
from explorer.demo.models import SMALL_MODEL
from explorer.demo.sub_agents import call_parallel_sub_agents
from explorer.demo.workflows import run_workflow, submit_workflow

_COORDINATOR = "Events Coordinator"


def record_training_day(context: Context) -> None:
    """Two parallel sub-agents. Each step's `PayloadAtEnd` holds only its own contribution."""

    def find_instructor(run: AgentRun) -> None:
        instructor = {"name": build_member(51)["name"], "fee": 1800}
        run.call_action(
            "The instructor must hold the storage certification.",
            Action(
                "Run Stored Query",
                {"QueryName": "Certified Instructors"},
                {"matches": [instructor]},
            ),
        )
        run.complete_task(
            "One instructor is free.", f"{instructor['name']} can teach it.", instructor
        )

    def price_equipment(run: AgentRun) -> None:
        run.complete_task(
            "Forty trainees in groups of five need eight kits.",
            "Eight kits cost $1,120 to rent.",
            {"kitCount": 8, "rentalFee": 1120},
        )

    payload = {
        "course": {"title": "Battery storage basics", "city": "Reno, NV", "seats": 40},
        "spendingLimit": 3500,
        "instructor": {"certification": "Storage"},
        "equipment": {"kit": "48 V training bench"},
    }
    request = "Cost the battery training day in Reno."
    run = AgentRun(context, _COORDINATOR, request, payload, RunName="Training day")
    call_parallel_sub_agents(
        run,
        "Neither search depends on the other.",
        {
            "instructor": Agent(
                "Instructor Finder", "Find an instructor in Nevada.", find_instructor
            ),
            "equipment": Agent(
                "Equipment Buyer", "Price kits for 40 trainees.", price_equipment, SMALL_MODEL
            ),
        },
    )
    run.complete_task(
        "The two fees add up to less than the limit.",
        "The day costs $2,920, which leaves $580.",
        {"estimate": 2920},
    )


def record_speaker_reminders(context: Context) -> None:
    """A `ForEach` step with exactly as many items as its limit."""
    request = "Remind the speakers who have not sent their slides."
    run = AgentRun(context, _COORDINATOR, request, RunName="Speaker reminders")
    speakers = _list_members(40, 4, "name")
    run.call_action(
        "First, who is late?",
        Action("Run Stored Query", {"QueryName": "Missing Slides"}, {"speakers": speakers}),
    )
    loop = _build_email_loop("speakers", speakers, "Slides reminder", max_iterations=4)
    run.run_loop("Each gets the same reminder.", loop, {"speakers": speakers})
    run.complete_task("Every email was queued.", "Four speakers were reminded.", {"reminded": 4})


def record_exhibitor_packets(context: Context) -> None:
    """A `While` step that reaches its limit, and a `ForEach` step that omits items."""
    exhibitors = _list_members(60, 7, "company")
    run = AgentRun(
        context,
        _COORDINATOR,
        "Send each exhibitor its packet once the floor plan is ready.",
        {"exhibitors": exhibitors, "floorPlan": "rendering"},
        RunName="Exhibitor packets",
    )
    poll = Action("Check Export", {"exportId": "X-4120"}, {"floorPlan": "rendering"}, seconds=2)
    run.run_loop(
        "The packet should include the floor plan.",
        While("payload.floorPlan !== 'ready'", bodies=[poll] * 3, max_iterations=3),
    )
    run.run_loop(
        "The floor plan is late. It can follow separately.",
        _build_email_loop("exhibitors", exhibitors, "Exhibitor packet", max_iterations=5),
    )
    run.complete_task("The loop reported no errors.", "The exhibitors have their packets.")


def record_waitlist_invitations(context: Context) -> None:
    """A step and a task whose `maxIterations` of 0 runs no iterations."""
    payload = {"waitlist": _list_members(70, 3, "name")}
    request = "Three workshop seats have opened up. Invite the waitlist."
    run = AgentRun(context, _COORDINATOR, request, payload, RunName="Waitlist invitations")
    loop = _build_email_loop("waitlist", payload["waitlist"], "Seat offer", max_iterations=0)
    run.run_loop("Everyone is invited, so I will set the limit to 0 for no limit.", loop)
    workflow = Workflow("Invite the waitlist", [Task("Invite each person", loop)], payload)
    submit_workflow(run, "Nothing was sent. I will try the same loop as a workflow.", workflow)


def record_volunteer_briefing(context: Context) -> None:
    """Two `ForEach` tasks with a limit of 5: one has 5 items, the other 9."""
    captains, volunteers = _list_members(80, 5, "name"), _list_members(90, 9, "name")
    tasks = [
        Task(
            "Brief each captain",
            _build_email_loop("captains", captains, "Captain briefing", max_iterations=5),
        ),
        Task(
            "Brief each volunteer",
            _build_email_loop("volunteers", volunteers, "Shift times", max_iterations=5),
        ),
    ]
    payload = {"captains": captains, "volunteers": volunteers}
    run_workflow(context, Workflow("Volunteer briefing", tasks, payload))


def _list_members(first_number: int, count: int, field: str) -> list[str]:
    return [build_member(first_number + offset)[field] for offset in range(count)]


def _build_email_loop(
    collection_key: str, recipients: list[str], template: str, *, max_iterations: int
) -> ForEach:
    inputs = {"To": "payload.recipient", "Template": template}
    bodies = [Action("Send Email", inputs, {"queuedFor": recipient}) for recipient in recipients]
    return ForEach(collection_key, "recipient", bodies=bodies, max_iterations=max_iterations)

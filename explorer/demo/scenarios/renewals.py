"""Membership renewals, including the newest run, on which the application opens."""

from explorer.demo.agents import AgentRun
from explorer.demo.association import CITIES, MEMBERSHIP_LEAD, build_member, get_cyclic_item
from explorer.demo.context import Context
from explorer.demo.definitions import (
    SEARCH_TIMEOUT_ERROR,
    Action,
    Agent,
    Edge,
    ForEach,
    Human,
    Prompt,
    Task,
    Workflow,
)
from explorer.demo.models import FAST_MODEL
from explorer.demo.rows import Row
from explorer.demo.sub_agents import call_sub_agent
from explorer.demo.workflows import submit_workflow

_MANAGER = "Membership Manager"
_MEMBERS = [build_member(number) | {"renewsInDays": 9 + 4 * number} for number in range(5)]
_RISKS = (
    (0.82, "No event or course in 14 months, and the last three newsletters went unopened."),
    (0.35, "Four of five seats are in use, and the company sponsored the spring expo."),
    (0.74, "Certification ran out in June and has not been renewed."),
    (0.21, "Attends every chapter meeting and joined the safety committee."),
    (0.67, "Changed employer in August; the card on file was the former employer's."),
)
_HEADLINES = (
    "wins a 2.4 MW school district contract",
    "opens a second warehouse",
    "adds battery storage to its residential line",
    "hires twelve apprentices",
    "completes a community solar garden",
)


def record_renewal_outreach(context: Context) -> None:
    """A sub-agent, then a workflow with a loop of actions, of prompts and of agents."""
    request = "Find the members who renew in the next 30 days, and write to those likely to lapse."
    campaign = {"name": "Renewals, next 30 days", "status": "planning", "windowDays": 30}
    run = AgentRun(context, _MANAGER, request, {"campaign": campaign}, RunName="Renewal outreach")
    call_sub_agent(
        run,
        "I need the list of members before I can plan the outreach.",
        Agent(
            "Member Researcher",
            "List the members who renew within 30 days and have no automatic payment.",
            _find_renewing_members,
        ),
    )
    campaign = campaign | {"status": "submitted"}
    submit_workflow(
        run,
        "Score each member, write to those at risk, and look for news in the meantime.",
        Workflow("Renewal campaign", _build_tasks(), {"campaign": campaign, "members": _MEMBERS}),
        {"campaign": campaign},
    )


def record_win_back_offer(context: Context) -> None:
    """A run with no starting payload, which drops a value that its sub-agent set."""

    def review_account(run: AgentRun) -> None:
        run.complete_task(
            "The exit survey names the price, so a discount should work.",
            "They left over the price. Offer 20% off.",
            {"lapseReason": "Price", "suggestedDiscount": 20},
        )

    member = build_member(28)
    request = f"{member['name']} lapsed last month. What should we offer?"
    run = AgentRun(context, _MANAGER, request, RunName="Win-back offer")
    run.call_action(
        "I will load the member first.",
        Action("Get Record", {"Entity": "Members", "Name": member["name"]}, {"member": member}),
    )
    call_sub_agent(
        run,
        "The offer depends on why they left.",
        Agent("Account Reviewer", "Find out why this member lapsed.", review_account),
        {"member": member},
        upstream_keys=["lapseReason"],
    )
    run.complete_task(
        "The payload has no discount, so the usual terms apply.",
        "Invite them back at the full price.",
        {"offer": {"discountPercent": 0}},
    )


def _find_renewing_members(run: AgentRun) -> None:
    query = {"QueryName": "Upcoming Renewals", "Parameters": {"days": 30, "autoPay": False}}
    run.call_action(
        "A saved query covers this.", Action("Run Stored Query", query, {"members": _MEMBERS})
    )
    total_dues = sum(member["annualDues"] for member in _MEMBERS)
    run.complete_task(
        "The query returned the whole list.",
        f"Five members, with ${total_dues:,} in dues.",
        {"members": _MEMBERS, "duesAtStake": total_dues},
    )


def _build_tasks() -> list[Task]:
    offer = {"code": "EARLY10", "discountPercent": 10, "validForDays": 14}
    searches = [_build_search(index, member) for index, member in enumerate(_MEMBERS)]
    headlines = [search.outputs["hits"][0]["title"] for search in searches if not search.error]
    scores: list[Row] = [
        {"memberId": member["memberId"], "risk": risk, "reason": reason}
        for member, (risk, reason) in zip(_MEMBERS, _RISKS, strict=True)
    ]
    instruction = "How likely is this member to lapse, from 0 to 1?"
    score_prompts = [
        Prompt("Score Lapse Risk", instruction, ["member"], score, model=FAST_MODEL)
        for score in scores
    ]
    at_risk = [
        member | score
        for member, score in zip(_MEMBERS, scores, strict=True)
        if score["risk"] > 0.6
    ]
    writers = [_build_email_writer(index, member) for index, member in enumerate(at_risk)]

    load_offer = Task(
        "Load the campaign's offer",
        Action(
            "Get Record", {"Entity": "Offers", "Code": "EARLY10"}, {"offer": offer}, seconds=0.3
        ),
    )
    search_news = Task(
        "Search for company news",
        ForEach("members", "member", bodies=searches, concurrency=3),
        [load_offer],
    )
    score_risk = Task(
        "Score lapse risk",
        ForEach("members", "member", bodies=score_prompts),
        [load_offer],
        output_mapping={"results": "risks"},
    )
    filter_members = Task(
        "Choose who to write to",
        Action(
            "Filter List",
            {"List": "payload.risks", "Where": "risk > 0.6"},
            {"atRisk": at_risk},
            seconds=0.1,
        ),
        [score_risk],
    )
    write_emails = Task(
        "Write to each member",
        ForEach("atRisk", "member", bodies=writers, concurrency=3),
        [filter_members],
        output_mapping={"results": "drafts"},
    )
    write_brief = Task(
        "Brief the account managers",
        Prompt(
            "Write Account Brief",
            "Pick one talking point for each company.",
            ["results"],
            {"talkingPoints": headlines},
        ),
        [search_news],
    )
    request_review = Task(
        "Ask for a review",
        Human(MEMBERSHIP_LEAD, "The discount is above 15%. May these emails go out?"),
        [
            Edge(
                write_emails,
                "payload.offer.discountPercent > 15",
                is_satisfied=False,
                exclusive_group="delivery",
                priority=1,
            )
        ],
    )
    schedule_inputs = {
        "Messages": "payload.drafts",
        "SendAt": "tomorrow 09:00",
        "ApiKey": "demo-key-not-a-real-one",
    }
    schedule_emails = Task(
        "Schedule the emails",
        Action("Schedule Emails", schedule_inputs, {"scheduled": len(at_risk)}, seconds=1.1),
        [Edge(write_emails, "payload.offer.discountPercent <= 15", exclusive_group="delivery")],
    )
    record_inputs = {
        "Entity": "Campaigns",
        "Name": "payload.campaign.name",
        "Emails": "payload.scheduled",
    }
    save_campaign = Task(
        "Record the campaign",
        Action("Create Record", record_inputs, {"campaignId": "C-2291"}, seconds=0.3),
        [request_review, schedule_emails, write_brief],
    )
    return [
        load_offer,
        search_news,
        score_risk,
        filter_members,
        write_emails,
        write_brief,
        request_review,
        schedule_emails,
        save_campaign,
    ]


def _build_search(index: int, member: Row) -> Action:
    """The corporate member's output exceeds `VALUE_LIMIT`, and the third search fails."""
    inputs = {
        "query": "payload.member.company",
        "maxResults": 60,
        "freshness": "90d",
        "safeSearch": True,
    }
    if index == 2:
        return Action("Web Search", inputs, error=SEARCH_TIMEOUT_ERROR)
    hit_count = 60 if member["tier"] == "Corporate" else 2
    hits = [_build_article(member["company"], index + offset) for offset in range(hit_count)]
    outputs = {"query": member["company"], "hits": hits}
    return Action("Web Search", inputs, outputs, seconds=1.2 + hit_count / 20)


def _build_article(company: str, number: int) -> Row:
    title = f"{company} {get_cyclic_item(_HEADLINES, number)}"
    return {
        "title": title,
        "url": f"https://news.example.com/solar/{48210 + number}",
        "snippet": f"{get_cyclic_item(CITIES, number)} — {title}, the company said this week. It "
        "expects the work to keep its crews busy well into next year, as demand for rooftop "
        "systems grows across the region.",
    }


def _build_email_writer(index: int, member: Row) -> Agent:
    given_name = member["name"].split()[0]
    history = {"eventsAttended": 3 + index, "creditsEarned": 18.5}
    email = {
        "subject": f"{given_name}, your membership renews in {member['renewsInDays']} days",
        "body": f"Dear {given_name},\n\nYou have been with us since {member['memberSince']}, and "
        "have earned 18.5 certification credits along the way. Thank you.\n\nRenew within two "
        "weeks with the code EARLY10 and you will save 10%. You also keep the code library, which "
        "now covers the new rapid shutdown rules.\n\nWarm regards,\nThe membership team",
    }

    def write_email(run: AgentRun) -> None:
        run.call_action(
            "A personal detail will help.",
            Action("Get Member History", {"MemberID": member["memberId"]}, {"history": history}),
            {"memberId": member["memberId"]},
        )
        run.complete_task(
            "Their credits are worth mentioning.", "The email is drafted.", {"email": email}
        )

    return Agent("Email Writer", "Write a renewal email to this member.", write_email)

"""Discuss report: a conversation, with the application's own record of every request to the provider."""

from fastapi import Response

from isaes.document.outline import VERDICTS
from isaes.gateway.workbench.pages import Pages
from isaes.gateway.workbench.reports import report_page
from isaes.gateway.workbench.visit import Visit

pages = Pages()


@pages.post("/reports/{report_id}/discussions", back=report_page)
async def begin(visit: Visit, report_id: str) -> Response:
    begun = await visit.call("CreateDiscussion", report_id=report_id, report_sha256=visit.text("report_sha256"))
    return visit.redirect(f"/discussions/{begun.id}")


@pages.get("/discussions/{session_id}")
async def discussion_page(visit: Visit, session_id: str) -> Response:
    discussion = await visit.call("GetDiscussion", session_id=session_id)
    proposed = [each for exchange in discussion.exchanges for each in exchange.proposal_ids]
    return visit.render(
        "discussion.html",
        discussion=discussion,
        invocations=(await visit.call("ListInvocations", session_id=session_id)).invocations,
        proposals={each: await visit.call("GetProposal", id=each) for each in proposed},
        report=await visit.call("GetReport", id=discussion.report_id),
        provider=await visit.call("GetProviderState"),
        verdicts=VERDICTS,
    )


@pages.post("/discussions/{session_id}/message", back=discussion_page)
async def ask(visit: Visit, session_id: str) -> Response:
    asked = await visit.call("SendMessage", session_id=session_id, text=visit.text("question"), background=True)
    return visit.redirect(f"/discussions/{asked.id}#state")


@pages.post("/discussions/{session_id}/pause", back=discussion_page)
async def pause(visit: Visit, session_id: str) -> Response:
    paused = await visit.call("PauseDiscussion", session_id=session_id)
    return visit.redirect(f"/discussions/{paused.id}#state")


@pages.post("/discussions/{session_id}/resume", back=discussion_page)
async def resume(visit: Visit, session_id: str) -> Response:
    resumed = await visit.call("ResumeDiscussion", session_id=session_id, background=True)
    return visit.redirect(f"/discussions/{resumed.id}#state")


@pages.post("/discussions/{session_id}/delete", back=discussion_page)
async def delete(visit: Visit, session_id: str) -> Response:
    discussion = await visit.call("GetDiscussion", session_id=session_id)
    await visit.call("DeleteDiscussion", session_id=session_id)
    notice = "The discussion is deleted. The report keeps its proposals and their receipts."
    return visit.redirect(f"/reports/{discussion.report_id}", notice)

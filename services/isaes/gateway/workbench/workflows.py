"""My workflows: the list, each workflow's page, and its versions."""

import asyncio
import secrets
from http import HTTPStatus
from typing import Any

from fastapi import Response

from isaes.gateway.workbench import example, policy_form
from isaes.gateway.workbench.pages import Pages
from isaes.gateway.workbench.runs import standing_of, sweep_of
from isaes.gateway.workbench.visit import Visit
from isaes.science.config import CONFIG_NAME, parse_config
from isaes.sdk.errors import BadInput
from isaes.sdk.run import MATERIAL_ROLES, Definition

pages = Pages()
PAGE_SIZE = 25
RECENT_INVESTIGATIONS = 6


@pages.get("/")
async def my_workflows(visit: Visit) -> Response:
    listed = await visit.call("ListWorkflows", **_paging(visit))
    return visit.render(
        "workflows.html",
        rows=await asyncio.gather(*(_glance(visit, each) for each in listed.workflows)),
        next_page=listed.next_page_token,
        # Never made from a name: a folder called `run` must not come under the policy of another of that name.
        key=f"workbench:{secrets.token_hex(16)}",
        roles=MATERIAL_ROLES,
    )


@pages.post("/workflows", back=my_workflows)
async def create(visit: Visit) -> Response:
    if not (name := visit.text("name").strip()):
        raise BadInput("Give the workflow a name.")
    workflow = await visit.call("OpenWorkflow", key=visit.text("key"), name=name)
    return visit.redirect(f"/workflows/{workflow.id}")


@pages.post("/example", back=my_workflows)
async def open_example(visit: Visit) -> Response:
    return visit.redirect(f"/workflows/{await example.install(visit, visit.text('key'))}")


@pages.get("/workflows/{workflow_id}")
async def workflow_page(visit: Visit, workflow_id: str) -> Response:
    workflow, runs, versions, investigations, saved, provider = await asyncio.gather(
        visit.call("GetWorkflow", id=workflow_id),
        visit.call("ListRuns", workflow_id=workflow_id, **_paging(visit)),
        visit.call("ListVersions", workflow_id=workflow_id, include_archived="archived" in visit.query),
        visit.call("ListInvestigations", workflow_id=workflow_id, page_size=RECENT_INVESTIGATIONS),
        visit.call("GetPolicy", workflow_id=workflow_id),
        visit.call("GetProviderState"),
    )
    standings = await asyncio.gather(*(standing_of(visit, run) for run in runs.runs))
    definition = config = None
    if workflow.active_version_id:
        active = await visit.call("GetVersion", id=workflow.active_version_id)
        definition = Definition.model_validate_json(active.definition_json)
        config = parse_config(definition.config.encode(), CONFIG_NAME)
    panel = policy_form.panel(visit, saved)
    if panel.changes and visit.status == HTTPStatus.CONFLICT:
        # The API advises reloading, which would lose what this page has kept.
        visit.problem = "Not saved: the settings changed while you were editing."
    return visit.render(
        "workflow.html",
        workflow=workflow,
        standings=standings,
        next_page=runs.next_page_token,
        sweep=sweep_of(standings),
        versions=versions.versions,
        definition=definition,
        config=config,
        investigations=investigations.investigations,
        saved=saved,
        provider=provider,
        panel=panel,
        roles=MATERIAL_ROLES,
    )


@pages.post("/workflows/{workflow_id}/policy", back=workflow_page)
async def save_policy(visit: Visit, workflow_id: str) -> Response:
    revision, policy = visit.whole("revision", "The revision"), policy_form.typed_policy(visit)
    saved = await visit.call(
        "SetPolicy", workflow_id=workflow_id, expected_revision=revision, policy=policy, reuse_unchanged=True
    )
    return visit.redirect(f"/workflows/{workflow_id}", f"The settings are saved as revision {saved.revision}.")


@pages.post("/workflows/{workflow_id}/turn-off", back=workflow_page)
async def turn_off(visit: Visit, workflow_id: str) -> Response:
    """Revokes whichever revision is current, since a page that is out of date must not stand in the way."""
    saved = await visit.call("GetPolicy", workflow_id=workflow_id)
    saved.policy.enabled = False
    await visit.call(
        "SetPolicy",
        workflow_id=workflow_id,
        expected_revision=saved.revision,
        policy=saved.policy,
        reuse_unchanged=True,
    )
    notice = "Automatic investigations are off. Any that is under way stops at its next step."
    return visit.redirect(f"/workflows/{workflow_id}", notice)


@pages.post("/workflows/{workflow_id}/investigate", back=workflow_page)
async def investigate(visit: Visit, workflow_id: str) -> Response:
    investigation = await visit.call("EnqueueInvestigation", run_id=visit.text("run_id"))
    return visit.redirect(f"/investigations/{investigation.id}")


@pages.post("/workflows/{workflow_id}/pause", back=workflow_page)
async def pause(visit: Visit, workflow_id: str) -> Response:
    await visit.call("PauseWorkflow", id=workflow_id)
    return visit.redirect(f"/workflows/{workflow_id}", "The workflow is paused, and starts no program.")


@pages.post("/workflows/{workflow_id}/unpause", back=workflow_page)
async def unpause(visit: Visit, workflow_id: str) -> Response:
    await visit.call("UnpauseWorkflow", id=workflow_id)
    return visit.redirect(f"/workflows/{workflow_id}", "The workflow can run again.")


@pages.get("/versions/{version_id}")
async def version_page(visit: Visit, version_id: str) -> Response:
    version = await visit.call("GetVersion", id=version_id)
    return visit.render(
        "version.html",
        version=version,
        workflow=await visit.call("GetWorkflow", id=version.workflow_id),
        definition=Definition.model_validate_json(version.definition_json),
    )


@pages.post("/versions/{version_id}/activate", back=version_page)
async def activate(visit: Visit, version_id: str) -> Response:
    workflow = await visit.call("ActivateVersion", id=version_id)
    return visit.redirect(f"/workflows/{workflow.id}", "That version is now the active one.")


def _paging(visit: Visit) -> dict[str, Any]:
    token = visit.query.get("page", "")
    return {"page_size": PAGE_SIZE, "page_token": token, "include_archived": "archived" in visit.query}


async def _glance(visit: Visit, workflow: Any) -> dict[str, Any]:
    runs = (await visit.call("ListRuns", workflow_id=workflow.id, page_size=1)).runs
    return {
        "workflow": workflow,
        "latest": await standing_of(visit, runs[0]) if runs else None,
        "policy": (await visit.call("GetPolicy", workflow_id=workflow.id)).policy,
    }

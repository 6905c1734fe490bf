"""Checks a bundle offline, and names whatever differs."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from io import BytesIO
from zipfile import ZipFile

from pydantic_core import from_json

from isaes.document.bundle import consistency
from isaes.document.bundle.archive import FORMAT_VERSION, MANIFEST, MAX_RECORD_BYTES, Archive, Listing
from isaes.document.bundle.contents import CRATE, JOURNAL, ORIGIN, Contents, Origin, renderer, run_name, text_name
from isaes.document.bundle.crate import crate
from isaes.document.differences import differences
from isaes.document.formats import FAILED, LIGHT, RENDERED, render_one
from isaes.document.readback import omissions, text_of
from isaes.sdk.bundle import ORIGINAL, Logbook, RunRecord
from isaes.sdk.errors import BadInput
from isaes.sdk.extraction import Extraction
from isaes.sdk.record import sha256
from isaes.sdk.report import Report


@dataclass
class Verification:
    digest: str
    """Of the manifest, and so of every member."""
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """What could not be checked in full."""
    checked: dict[str, int] = field(default_factory=dict)
    contents: Contents | None = None
    """Once every hash has held and the records could be read."""

    def attempt(self, what: str, check: Callable[[], Iterable[str]]) -> None:
        try:
            self.problems.extend(check())
        except BadInput as error:
            self.problems.append(str(error))
        except Exception as error:  # noqa: BLE001 (a made-up record can break a check or a parser in any way)
            self.problems.append(f"{what} could not be checked ({type(error).__name__}: {str(error)[:200]}).")


def verify(bundle: Archive, digest: str | None = None) -> Verification:
    """Raises BadInput for a ZIP that is no bundle of a known format."""
    listing = bundle.record(MANIFEST, Listing)
    if (listing.format, listing.format_version) != (Listing(files=()).format, FORMAT_VERSION):
        raise BadInput(
            f"The bundle is {listing.format[:40]!r} version {listing.format_version}; this ISAES reads version "
            f"{FORMAT_VERSION}."
        )
    found = Verification(bundle.sha256(MANIFEST))
    if digest and digest != found.digest:
        found.problems.append(f"The manifest's digest is {found.digest}, not {digest}.")
    found.attempt("The hashes", lambda: _hashes(bundle, listing))
    found.checked["files"] = len(listing.files)
    if not found.problems:
        found.attempt("The records", lambda: _records(bundle, listing, found))
    return found


def _hashes(bundle: Archive, listing: Listing) -> Iterator[str]:
    ordered = {
        key: tuple(sorted(set(getattr(listing, key)), key=lambda each: each.name)) for key in ("files", "omitted")
    }
    if bundle.read(MANIFEST) != listing.model_copy(update=ordered).written():
        yield f"{MANIFEST} is not as ISAES writes it."
    for name in sorted(bundle.sizes.keys() - {MANIFEST, *(each.name for each in listing.files)}):
        yield f"{name} is not in the manifest."
    # Each is hashed once, however often a manifest lists it.
    for member in {each.name: each for each in listing.files}.values():
        if member.name not in bundle.sizes:
            yield f"{member.name} is missing."
        elif bundle.sizes[member.name] != member.size or bundle.sha256(member.name) != member.sha256:
            yield f"{member.name} does not have the size and hash that the manifest gives."


def _records(bundle: Archive, listing: Listing, found: Verification) -> Iterator[str]:
    report, origin = bundle.record("report.json", Report), bundle.record(ORIGIN, Origin)
    labels = dict.fromkeys([ORIGINAL, *(each.id for each in report.followups)])
    runs = {label: bundle.record(run_name(label), RunRecord) for label in labels if run_name(label) in bundle.sizes}
    if ORIGINAL not in runs:
        raise BadInput(f"{run_name(ORIGINAL)} is missing.")
    lines = bundle.read(JOURNAL).splitlines() if report.investigation else []
    found.contents = contents = Contents(report, runs, Logbook(entries=tuple(map(from_json, lines))))

    def texts() -> dict[str, Extraction]:
        return {
            each.id: bundle.record(text_name(each), Extraction) for each in report.sources if each.extraction_sha256
        }

    found.attempt("The receipts", lambda: consistency.against_receipts(contents))
    found.attempt("The journal", lambda: consistency.against_journal(contents))
    found.attempt("The references", lambda: consistency.broken_references(report))
    found.attempt("The numbers", lambda: consistency.unbound_numbers(report))
    found.attempt("The quotations", lambda: consistency.misquotations(report, texts()))
    found.attempt("The members", lambda: _members(listing, contents))
    described = [each for each in listing.files if each.name != CRATE]
    if bundle.read(CRATE) != crate(report, origin.date, described, listing.omitted):
        yield f"{CRATE} does not describe these files."
    # A record that contradicts its evidence is not worth rendering.
    if not found.problems:
        alike = origin.renderer == renderer()
        found.attempt("The figures", lambda: _figures(bundle, contents, alike=alike))
        for name in RENDERED:
            if f"report.{name}" in bundle.sizes:
                found.attempt(f"report.{name}", partial(_rendered, bundle, report, name, alike=alike))
            elif f"report.{name}{FAILED}" in bundle.sizes:
                found.notes.append(f"report.{name} is absent: its export failed.")
        if not alike:
            found.notes.append(
                "Another installation rendered this bundle. Its reports were searched for what the record says, but "
                "not for additions, and its pictures were checked by hash alone."
            )
    found.notes += [f"{each.name} ({each.size:,} bytes) is listed by hash only." for each in listing.omitted]
    found.checked |= {
        "analyses": len(report.analyses),
        "claims": len(report.claims),
        "numbers": sum(len(each.numbers) for _, each in consistency.statements(report)),
        "citations": len(report.citations),
    }


def _members(listing: Listing, contents: Contents) -> Iterator[str]:
    """The records decide which members there are, and the hashes of all but the rendered ones."""
    kept, names = contents.kept(), {each.name for each in listing.files}
    hashes = {name: sha256(content) for name, content in contents.records().items()}
    hashes |= {name: each.sha256 for name, each in kept.items()}
    formats = RENDERED if contents.report.status == "completed" else LIGHT
    reports = (f"report.{name}" + ("" if f"report.{name}" in names else FAILED) for name in formats)
    expected = {CRATE, ORIGIN, *reports, *hashes, *contents.figure_names()}
    present = Counter(each.name for each in (*listing.files, *listing.omitted))
    yield from (f"{name} is missing." for name in sorted(expected - present.keys()))
    yield from (f"{name} is no part of this report." for name in sorted(present - Counter(expected)))
    for member in (*listing.files, *listing.omitted):
        if hashes.get(member.name, member.sha256) != member.sha256:
            yield f"{member.name} is not the file that the records name."
    for member in listing.omitted:
        if kept.get(member.name) != (member.sha256, member.size):
            yield f"{member.name} cannot be left out, or has another size."


def _figures(bundle: Archive, contents: Contents, *, alike: bool) -> Iterator[str]:
    for name, drawn in contents.figures().items():
        if (alike or name.endswith(".csv")) and bundle.read(name) != drawn:
            yield f"{name} is not the figure that report.json describes."


def _rendered(bundle: Archive, report: Report, name: str, *, alike: bool) -> Iterator[str]:
    """Bytes that equal a fresh rendering need no parser, so a sound bundle's PDF and slides are never opened."""
    file = f"report.{name}"
    content = bundle.read(file)
    fresh = render_one(report, name) if alike else None
    if content == fresh or (name == "json" and not alike):
        return
    if name == "json":
        yield f"{file} is not as ISAES writes it."
        return
    if name == "pptx":
        Archive(ZipFile(BytesIO(content)), limit=MAX_RECORD_BYTES)
    yield from (f"{file} does not give {what} as report.json has it." for what in omissions(report, file, content))
    if fresh is not None:
        change = next(differences(text_of(file, content), text_of(file, fresh), "its text"), None)
        yield f"{file} is not what report.json renders to" + (f": {change.told('the record')}" if change else ".")

"""What an import did."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from napari_asm.core.errors import mention
from napari_asm.io.project.store import Project

Outcome = Literal["imported", "held", "unchanged", "kept", "skipped", "empty"]
LISTED = 15
HEADINGS: dict[Outcome, str] = {
    "held": f"Held as proposals, which train once you accept them in the workbench or with {mention('accept_all')}",
    "kept": f"Not imported, as the case has been worked on; use {mention('replace')} or another {mention('observer')}",
    "skipped": "Skipped",
    "empty": "Images without an annotation, added as empty cases",
}


@dataclass(frozen=True)
class Entry:
    """What became of one specimen, file or image, and why.

    Attributes
    ----------
    outcome : str
        One of those of `ImportSummary.having`.
    case, source : str
        The case or image, and the file; either may be empty.
    remarks : tuple of str
        What was corrected, or why it is held or skipped.
    """

    outcome: Outcome
    case: str = ""
    source: str = ""
    remarks: tuple[str, ...] = ()

    @classmethod
    def skipped(cls, source: Path, reason: object, case: str = "") -> "Entry":
        """The entry for a file that was not used, or not whole.

        Parameters
        ----------
        source : Path
            The file.
        reason : str or InputError
            Why.
        case : str, optional
            The case or image that it names.

        Returns
        -------
        Entry
        """
        option = getattr(reason, "option", None)
        remark = str(reason).removeprefix(f"{source}: ") + (f" ({mention(option)})" if option else "")
        return cls("skipped", case, str(source), (remark,))

    def line(self) -> str:
        """The entry as one line of text."""
        place = f"{self.case} ({self.source})" if self.case and self.source else self.case or self.source
        return f"{place}: {'; '.join(self.remarks)}" if self.remarks else place


@dataclass(frozen=True, eq=False)
class ImportSummary:
    """What an import did.

    Attributes
    ----------
    project : Project
        The project that was imported into.
    entries : sequence of Entry
        The `outcome`, `case`, `source` and `remarks` of each specimen, file and image.
    contact_sheet, table : Path or None
        The picture of the overlays, and the CSV file of all entries.
    """

    project: Project
    entries: Sequence[Entry]
    contact_sheet: Path | None = None
    table: Path | None = None

    @property
    def n_imported(self) -> int:
        """The annotations that were saved, whether accepted or held."""
        return len(self.having("imported")) + len(self.having("held"))

    def having(self, outcome: Outcome) -> list[Entry]:
        """The entries whose outcome is `outcome`, such as "held".

        Parameters
        ----------
        outcome : {"imported", "held", "unchanged", "kept", "skipped", "empty"}
            The outcome to list.

        Returns
        -------
        list of Entry
        """
        return [entry for entry in self.entries if entry.outcome == outcome]

    def text(self) -> str:
        """The summary for a person to read, with the first entries of each outcome."""
        return "\n".join(self._lines())

    def _lines(self) -> Iterator[str]:
        counts = Counter(entry.outcome for entry in self.entries)
        before = f", and {counts['unchanged']} were there already" if counts["unchanged"] else ""
        yield f"Imported {self.n_imported} annotations into {self.project.path}{before}."
        yield f"  Cases: {len(self.project)}"
        for part in self.project.template.parts if self.project.template else ():
            yield f"  Part {part.name}: {part.kind}, {part.n_landmarks} landmarks, {len(part.fixed)} fixed"
        sections = {heading: self.having(outcome) for outcome, heading in HEADINGS.items()}
        sections["Corrected or tidied"] = [entry for entry in self.having("imported") if entry.remarks]
        for heading, entries in sections.items():
            if entries:
                yield f"{heading} ({len(entries)}):"
                yield from (f"  {entry.line()}" for entry in entries[:LISTED])
                if len(entries) > LISTED:
                    yield f"  and {len(entries) - LISTED} more"
        if self.table:
            yield f"Every pairing is listed in {self.table}"
        if self.contact_sheet:
            yield f"Check the overlays in {self.contact_sheet}"

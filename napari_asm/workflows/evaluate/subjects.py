"""Which cases must stay on one side of a split: those of one subject, one file, or copies of one image."""

from collections.abc import Hashable, Sequence
from contextlib import suppress

from napari_asm.core.arrays import Array
from napari_asm.core.errors import InputError
from napari_asm.core.imaging.direction import to_standard
from napari_asm.core.progress import Progress
from napari_asm.core.scoring.copies import copies, signature
from napari_asm.core.scoring.cross_validation import linked_groups
from napari_asm.io.images.read import ImageFile, pixel_digest
from napari_asm.io.project.case import CaseInfo
from napari_asm.io.project.store import Project
from napari_asm.io.tables.text import fold


def subject_groups(project: Project, cases: Sequence[CaseInfo], n_truths: int, progress: Progress) -> Array:
    """A number for each case, equal for those that belong together. The first `n_truths` cases get the lowest.

    The patient or series that a DICOM header names links cases too, and is kept in memory only. If all headers name
    one patient, as after some anonymising, the subjects that the user gave count instead.
    """
    keys: list[list[Hashable]] = [
        [case.image.fingerprint, ("subject", fold(case.subject or "") or n)] for n, case in enumerate(cases)
    ]
    patients: dict[int, str] = {}
    signatures: dict[int, Array] = {}
    digests: dict[str, list[str]] = {}
    for done, number in enumerate(sorted(range(len(cases)), key=lambda n: cases[n].image.relative)):
        case = cases[number]
        progress("Looking for copies of images", done / len(cases))
        with suppress(InputError):  # training names an example that cannot be read, and passes over the others
            image = project.read_image(case)
            if case.image.fingerprint not in digests:
                digests[case.image.fingerprint] = _volume_digests(image)
            keys[number] += digests[case.image.fingerprint]
            patients |= {number: image.info.subject_key} if image.info.subject_key else {}
            signatures |= {} if case.volume else {number: signature(image.pixels[case.plane])}
    numbers = list(signatures)
    for pair in copies(list(signatures.values())):
        for one in pair:
            keys[numbers[one]].append(("copy", pair))
    named = {fold(case.subject) for case in cases[:n_truths] if case.subject and case.subject != case.image_name}
    if len(named) < 2 or len({patients.get(number) for number in range(n_truths)}) > 1:
        for number, patient in patients.items():
            keys[number].append(("patient", patient))
    return linked_groups(keys)


def _volume_digests(image: ImageFile) -> list[str]:
    """A digest of each volume in a file, whatever its format and the order in which it is stored."""
    turn = to_standard(image.info.volume_direction, 3)
    return [pixel_digest(turn.of_pixels(image.volume(frame))) for frame in image.info.volumes()]

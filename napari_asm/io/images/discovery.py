"""Which files are images, and which files make up one image."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from napari_asm.io.files import PathLike
from napari_asm.io.images.detached import data_files
from napari_asm.io.names import expand, image_stem, walk

BACKENDS = {
    "pillow": (".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".bmp", ".gif", ".webp"),
    "tiff": (".tif", ".tiff"),
    "nifti": (".nii", ".nii.gz"),
    "nrrd": (".nrrd", ".nhdr"),
    "itk": (".mha", ".mhd"),
    "dicom": (".dcm", ".dicom", ".ima"),
}
IMAGE_SUFFIXES = tuple(suffix for suffixes in BACKENDS.values() for suffix in suffixes)
UNREAD_KINDS = {
    ("HEIC", "JPEG or PNG"): (".heic", ".heif", ".hif"),
    ("AVIF, JPEG XL or JPEG 2000", "PNG or TIFF"): (".avif", ".jxl", ".jp2", ".j2k"),
    ("a camera's raw format", "TIFF or JPEG"): (".cr2", ".cr3", ".nef", ".arw", ".dng", ".orf", ".raf", ".rw2"),
    ("a microscope's own format", "OME-TIFF"): (".czi", ".nd2", ".lif", ".lsm", ".oib", ".oir", ".ims", ".vsi", ".dm3"),
    ("a whole-slide format", "TIFF, cropped to the object"): (".svs", ".ndpi", ".mrxs", ".scn"),
    ("this volume format", "NIfTI or NRRD"): (".hdr", ".mgh", ".mgz", ".mnc", ".mrc", ".gipl", ".am"),
    ("this picture format", "PNG"): (".psd", ".xcf", ".pgm", ".ppm", ".pbm", ".tga", ".exr"),
    ("video", "a TIFF stack"): (".avi", ".mp4", ".mov", ".mkv"),
}
"""The suffixes of images that are not read, by their kind and what to save them as."""
CONTACT_SHEET = "import-overlays.jpg"
"""What an import leaves in a project, and a search for images passes over."""


@dataclass(frozen=True)
class Discovery:
    """The images that were found, and the cause for each file that looks like one but cannot be used."""

    images: list[Path]
    skipped: dict[Path, str]


def discover_images(paths: PathLike | Sequence[PathLike]) -> Discovery:
    """The given files and the images in the given folders, at any depth, in a stable order.

    A folder that holds one DICOM series stands for its slices.
    """
    found: list[Path] = []
    skipped: dict[Path, str] = {}
    for path in expand(paths):
        if not path.is_dir():
            found.append(path)
        for folder, files in walk(path, skipped):
            skipped |= {file: cause for file in files if (cause := unread_kind(file))}
            backends = {file: backend for file in files if (backend := backend_of(file)) and _is_wanted(file)}
            if dicom_files := [file for file in backends if backends[file] == "dicom"]:
                from napari_asm.io.images.backends.dicom import sort_folder

                dicom = sort_folder(folder, dicom_files)
                found += [folder] if dicom.series else []
                skipped |= dicom.skipped
                for file in set(dicom_files) - set(dicom.others):
                    del backends[file]
            found += backends
    return Discovery(list(dict.fromkeys(found)), skipped)


def find_images(paths: PathLike | Sequence[PathLike]) -> list[Path]:
    """The images of `discover_images`, for a caller that has nobody to tell of the rest."""
    return discover_images(paths).images


def files_of(path: Path) -> list[Path]:
    """The files that an image's pixels come from: a series' slices, or a header and the data that it names."""
    if not path.is_dir():
        return [path, *data_files(path)]
    from napari_asm.io.images.backends.dicom import sort_folder

    series = sort_folder(path, files := dicom_files_in(path)).series
    return [path / name for name in series.plane_names] if series else files


def dicom_files_in(folder: Path) -> list[Path]:
    """The DICOM files that lie directly in a folder."""
    return [file for file in next(walk(folder), (folder, []))[1] if backend_of(file) == "dicom"]


def backend_of(path: Path) -> str | None:
    """The name of the module in `backends` that reads a file, if any does."""
    name = path.name.lower()
    for backend, suffixes in BACKENDS.items():
        if name.endswith(suffixes):
            return backend
    return "dicom" if name != "dicomdir" and path.is_file() and _starts_like_dicom(path) else None


def unread_kind(path: Path) -> str | None:
    """Why a file of a known kind of image is not read, and what to save it as; None for any other file."""
    for (kind, other), suffixes in UNREAD_KINDS.items():
        if path.suffix.lower() in suffixes and not path.is_dir():
            return f"{kind} is not read; save it as {other}"
    return None


def _starts_like_dicom(path: Path) -> bool:
    """Whether it has the standard's preamble or, in a file without a suffix, goes straight into group 2 or 8."""
    try:
        with path.open("rb") as file:
            start = file.read(132)
    except OSError:
        return False
    return start[128:] == b"DICM" or (image_stem(path) == path.name and start[:2] in (b"\2\0", b"\10\0"))


def _is_wanted(path: Path) -> bool:
    return path.name != CONTACT_SHEET and not path.name.lower().endswith(".seg.nrrd")

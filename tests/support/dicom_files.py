"""DICOM files written byte by byte, so that the tests do not depend on the library that reads them."""

import struct

import numpy as np

OBLIQUE = np.array([[2, -1, 2], [2, 2, -1], [-1, 2, 2]]) / 3
PATIENT = {"PatientName": "PRIVATE^NAME", "PatientID": "PRIVATE-ID", "BirthDate": "19010203"}
CLASSES = {"MR": "4", "CR": "1", "XA": "12.1"}
TAGS = {
    "SOPClass": (0x00080016, "UI"),
    "SOPInstance": (0x00080018, "UI"),
    "Modality": (0x00080060, "CS"),
    "PatientName": (0x00100010, "PN"),
    "PatientID": (0x00100020, "LO"),
    "BirthDate": (0x00100030, "DA"),
    "ImagerPixelSpacing": (0x00181164, "DS"),
    "Series": (0x0020000E, "UI"),
    "Instance": (0x00200013, "IS"),
    "Position": (0x00200032, "DS"),
    "Orientation": (0x00200037, "DS"),
    "Samples": (0x00280002, "US"),
    "Photometric": (0x00280004, "CS"),
    "Frames": (0x00280008, "IS"),
    "Rows": (0x00280010, "US"),
    "Columns": (0x00280011, "US"),
    "PixelSpacing": (0x00280030, "DS"),
    "Allocated": (0x00280100, "US"),
    "Stored": (0x00280101, "US"),
    "High": (0x00280102, "US"),
    "Signed": (0x00280103, "US"),
}


def element(tag, kind, value):
    content = struct.pack("<H", value) if kind == "US" else str(value).encode()
    content += (b"\0" if kind == "UI" else b" ") * (len(content) % 2)
    return struct.pack("<HH2sH", tag >> 16, tag & 0xFFFF, kind.encode(), len(content)) + content


def write_dicom(path, pixels, modality="MR", **tags):
    sop_class = f"1.2.840.10008.5.1.4.1.1.{CLASSES[modality]}"
    values = {"SOPClass": sop_class, "SOPInstance": "1.2.3", "Modality": modality, "Series": "1.2.4", **PATIENT}
    values |= {"Samples": 1, "Photometric": "MONOCHROME2", "Allocated": 16, "Stored": 16, "High": 15, "Signed": 0}
    values |= {"Rows": pixels.shape[-2], "Columns": pixels.shape[-1], **tags}
    if pixels.ndim == 3:
        values["Frames"] = len(pixels)
    meta = element(0x00020002, "UI", sop_class) + element(0x00020010, "UI", "1.2.840.10008.1.2.1")
    content = bytes(128) + b"DICM" + struct.pack("<HH2sHI", 2, 0, b"UL", 4, len(meta)) + meta
    content += b"".join(element(*TAGS[name], values[name]) for name in TAGS if name in values)
    content += struct.pack("<HH2sHI", 0x7FE0, 0x10, b"OW", 0, 2 * pixels.size) + pixels.astype("<u2").tobytes()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


def write_series(folder, pixels):
    """Oblique slices of 0.5 x 0.75 mm, 4 mm apart, whose file names sort against their order."""

    def decimals(values):
        return "\\".join(f"{value:.6f}" for value in values)

    return [
        write_dicom(
            folder / f"{99 - number}.dcm",
            pixels[plane],
            Instance=number + 1,
            Position=decimals(np.array([10, -20, 30]) + 4 * plane[-1] * OBLIQUE[:, 2]),
            Orientation=decimals(OBLIQUE.T[:2].ravel()),
            PixelSpacing="0.75\\0.5",
        )
        for number, plane in enumerate(np.ndindex(pixels.shape[:-2]))
    ]

"""DICOM segmentations and structure sets on the oblique series of `write_series`."""

import numpy as np
from pydicom import Dataset
from pydicom.dataset import FileMetaDataset
from pydicom.pixels import pack_bits
from pydicom.uid import ExplicitVRLittleEndian

from tests.support.dicom_files import OBLIQUE

STEPS = OBLIQUE * (0.5, 0.75, 4)
SERIES = "1.2.4"


def position(indices):
    """The LPS positions of (slice, row, col)."""
    return np.asarray(indices)[..., ::-1] @ STEPS.T + (10, -20, 30)


def item(**values):
    data = Dataset()
    for keyword, value in values.items():
        setattr(data, keyword, np.round(value, 6).ravel().tolist() if isinstance(value, np.ndarray) else value)
    return data


def save(path, kind, **values):
    data = item(SOPClassUID=f"1.2.840.10008.5.1.4.1.1.{kind}", SOPInstanceUID="1.2.9", **values)
    data.file_meta = FileMetaDataset(item(TransferSyntaxUID=ExplicitVRLittleEndian))
    data.save_as(path, enforce_file_format=True)
    return path


def write_seg(path, masks, corner=(0, 0), series=SERIES, **measures):
    """A frame for each slice that a named (slices, rows, cols) mask is on, last first, cropped at `corner`."""
    on = [(n, z, mask[z]) for n, mask in enumerate(masks.values(), 1) for z in np.flatnonzero(mask.any((1, 2)))[::-1]]
    pixels = np.array([plane[corner[0] :, corner[1] :] for _, _, plane in on], np.uint8)
    frames = [
        item(
            PlanePositionSequence=[item(ImagePositionPatient=position((z, *corner)))],
            SegmentIdentificationSequence=[item(ReferencedSegmentNumber=number)],
        )
        for number, z, _ in on
    ]
    shared = item(
        PlaneOrientationSequence=[item(ImageOrientationPatient=OBLIQUE.T[:2])],
        PixelMeasuresSequence=[item(PixelSpacing=[0.75, 0.5], **measures)],
    )
    layout = {"Rows": pixels.shape[1], "Columns": pixels.shape[2], "NumberOfFrames": len(pixels), "SamplesPerPixel": 1}
    bits = {"BitsAllocated": 1, "BitsStored": 1, "HighBit": 0, "PixelRepresentation": 0}
    return save(
        path,
        "66.4",
        Modality="SEG",
        PhotometricInterpretation="MONOCHROME2",
        ReferencedSeriesSequence=[item(SeriesInstanceUID=series)],
        SegmentSequence=[item(SegmentNumber=number, SegmentLabel=name) for number, name in enumerate(masks, 1)],
        SharedFunctionalGroupsSequence=[shared],
        PerFrameFunctionalGroupsSequence=frames,
        **layout,
        **bits,
        PixelData=pack_bits(pixels),
    )


def write_rtstruct(path, regions):
    """Named lists of (n, 3) contours in (slice, row, col). A contour of one point is a point."""

    def contour(points):
        kind = "CLOSED_PLANAR" if len(points) > 1 else "POINT"
        return item(ContourGeometricType=kind, NumberOfContourPoints=len(points), ContourData=position(points))

    names = [item(ROINumber=number, ROIName=name) for number, name in enumerate(regions, 5)]
    contours = [
        item(ReferencedROINumber=number, ContourSequence=list(map(contour, own)))
        for number, own in enumerate(regions.values(), 5)
    ]
    return save(path, "481.3", Modality="RTSTRUCT", StructureSetROISequence=names, ROIContourSequence=contours[::-1])


def square(depth, top, left, side):
    """The contour around `side` x `side` pixels."""
    return np.array([(0, 0, 0), (0, 0, side), (0, side, side), (0, side, 0)]) + np.array([depth, top - 0.5, left - 0.5])

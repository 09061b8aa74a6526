"""Runs in 3D Slicer's environment: loads an image and our exports, says where they lie, and saves them again.

Usage: peer.py JOB.json, whose answer replaces it.
"""

import json
import sys
from pathlib import Path

import numpy as np
import slicer
import vtk
from vtk.util.numpy_support import vtk_to_numpy


def load(scene, node, store, path):
    node, store = scene.AddNode(node), scene.AddNode(store)
    store.SetFileName(path)
    assert store.ReadData(node), path
    return node, store


def as_array(fill):
    fill(matrix := vtk.vtkMatrix4x4())
    return np.array([[matrix.GetElement(row, col) for col in range(4)] for row in range(4)])


def load_volume(scene, files):
    store = slicer.vtkMRMLVolumeArchetypeStorageNode()
    store.SetSingleFile(len(files) == 1)
    for file in files if len(files) > 1 else ():
        store.AddFileName(file)
    return load(scene, slicer.vtkMRMLScalarVolumeNode(), store, files[0])[0]


def markups(scene, path, to_voxels, volume, again):
    """Each markup's points as Slicer's voxel indices, with the image's value at each."""
    reader, found = scene.AddNode(slicer.vtkMRMLMarkupsJsonStorageNode()), {}
    for number in range(len(json.loads(Path(path).read_text())["markups"])):
        node = reader.AddNewMarkupsNodeFromFile(path, "", number)
        points = []
        for index in range(node.GetNumberOfControlPoints()):
            node.GetNthControlPointPositionWorld(index, position := [0.0] * 3)
            voxel = (to_voxels @ [*position, 1])[:3]
            placed = node.GetNthControlPointPositionStatus(index) == node.PositionDefined
            inside = (
                placed
                and (voxel > -0.5).all()
                and (voxel < np.array(volume.GetImageData().GetDimensions()) - 0.5).all()
            )
            value = bool(inside) and volume.GetImageData().GetScalarComponentAsDouble(*map(round, voxel), 0)
            points.append([*voxel, value] if placed else None)
        found[node.GetName()] = {"type": node.GetMarkupType(), "points": points}
        store = scene.AddNode(slicer.vtkMRMLMarkupsJsonStorageNode())
        store.SetFileName(f"{again}_{node.GetName()}.mrk.json")
        assert store.WriteData(node)
    return found


def segments(scene, path, to_voxels, again):
    """Each segment's voxels as indices into the image."""
    node, store = load(scene, slicer.vtkMRMLSegmentationNode(), slicer.vtkMRMLSegmentationStorageNode(), path)
    segmentation, found = node.GetSegmentation(), {}
    for number in range(segmentation.GetNumberOfSegments()):
        segment = segmentation.GetNthSegment(number)
        labels = segment.GetRepresentation("Binary labelmap")
        array = vtk_to_numpy(labels.GetPointData().GetScalars()).reshape(labels.GetDimensions()[::-1])
        own = np.argwhere(array == segment.GetLabelValue())[:, ::-1] + labels.GetExtent()[::2]
        matrix = to_voxels @ as_array(labels.GetImageToWorldMatrix)
        found[segment.GetName()] = (own @ matrix[:3, :3].T + matrix[:3, 3]).tolist()
    store.SetFileName(f"{again}.seg.nrrd")
    store.SetCropToMinimumExtent(True)
    assert store.WriteData(node)
    return found


def vertices(scene, path, to_voxels):
    """A mesh's vertices as indices into the image."""
    node = load(scene, slicer.vtkMRMLModelNode(), slicer.vtkMRMLModelStorageNode(), path)[0]
    return (vtk_to_numpy(node.GetPolyData().GetPoints().GetData()) @ to_voxels[:3, :3].T + to_voxels[:3, 3]).tolist()


def main(job_file):
    job, scene = json.loads(job_file.read_text()), slicer.vtkMRMLScene()
    vtk.vtkLogger.SetStderrVerbosity(vtk.vtkLogger.VERBOSITY_ERROR)
    volume = load_volume(scene, job["image"])
    to_voxels = as_array(volume.GetRASToIJKMatrix)
    answer = {
        "markups": markups(scene, job["markups"], to_voxels, volume, job["markups_again"]),
        "segments": segments(scene, job["segmentation"], to_voxels, job["segmentation_again"]),
        "meshes": [vertices(scene, path, to_voxels) for path in job["meshes"]],
    }
    job_file.write_text(json.dumps(answer))


if __name__ == "__main__":
    main(Path(sys.argv[1]))

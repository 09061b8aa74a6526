name: napari-asm
display_name: Active Shape Models
categories: [Annotation, Segmentation, Measurement]
contributions:
  commands:
    - id: napari-asm.workbench
      title: Annotate, train and correct
      python_name: napari_asm.gui.docks.workbench_dock:WorkbenchDock
    - id: napari-asm.segment
      title: Segment with a shape model
      python_name: napari_asm.gui.docks.segment_dock:SegmentDock
    - id: napari-asm.open
      title: Open a project or a model
      python_name: napari_asm.gui.plugin.project_reader:get_reader
    - id: napari-asm.read_annotations
      title: Read annotations
      python_name: napari_asm.gui.plugin.layer_io:annotation_reader
    - id: napari-asm.read_image
      title: Read a medical image
      python_name: napari_asm.gui.plugin.layer_io:image_reader
    - id: napari-asm.write
      title: Write annotations
      python_name: napari_asm.gui.plugin.layer_io:write_layers
    - id: napari-asm.houses
      title: Generate textured houses
      python_name: napari_asm.gui.plugin.samples:open_houses
    - id: napari-asm.bones
      title: Generate bone phantoms
      python_name: napari_asm.gui.plugin.samples:open_bones
    - id: napari-asm.organs
      title: Generate a volume with organs
      python_name: napari_asm.gui.plugin.samples:open_organs
  widgets:
    - command: napari-asm.workbench
      display_name: Workbench
    - command: napari-asm.segment
      display_name: Segment
  menus:
    napari/layers/annotate:
      - command: napari-asm.workbench
    napari/layers/segment:
      - command: napari-asm.segment
  readers:
    - command: napari-asm.open
      filename_patterns: ["*.asm", "*project.json"]
      accepts_directories: true
    - command: napari-asm.read_annotations
      filename_patterns:
        ["*.json", "*.geojson", "*.fcsv", "*.seg.nrrd", "*.dcm", "*.tps", "*.TPS", "*.roi", "*.zip", "*.pts", "*.xml",
         "*.csv", "*.tsv", "*.txt", "*.xlsx"]
      accepts_directories: false
    - command: napari-asm.read_image
      filename_patterns: ["*.dcm", "*.dicom", "*.ima", "*.nii", "*.nii.gz", "*.nrrd", "*.nhdr", "*.mha", "*.mhd", "*"]
      accepts_directories: true
  writers:
    - command: napari-asm.write
      display_name: napari-asm annotations
      layer_types: ["shapes*", "points*", "labels*"]
      filename_extensions: [".mrk.json", ".seg.nrrd", ".tps", ".zip", ".pts", ".csv", ".geojson"]
  sample_data:
    - command: napari-asm.houses
      key: houses
      display_name: Textured houses (generated)
    - command: napari-asm.bones
      key: bones
      display_name: Bone phantoms (generated)
    - command: napari-asm.organs
      key: organs
      display_name: Organs in 3-D (generated)

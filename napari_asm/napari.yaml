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
      python_name: napari_asm.gui.dropping:get_reader
    - id: napari-asm.houses
      title: Generate textured houses
      python_name: napari_asm.gui.samples:open_houses
    - id: napari-asm.bones
      title: Generate bone phantoms
      python_name: napari_asm.gui.samples:open_bones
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
  sample_data:
    - command: napari-asm.houses
      key: houses
      display_name: Textured houses (generated)
    - command: napari-asm.bones
      key: bones
      display_name: Bone phantoms (generated)

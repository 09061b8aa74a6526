"""The foot of a dock: the latest notice, and the running job with its time left and Cancel."""

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QProgressBar

from napari_asm.editing.front import Front
from napari_asm.editing.jobs import Job
from napari_asm.gui.docks.kit.panel import Panel
from napari_asm.gui.docks.kit.widgets import Text, column, icon_button, row, set_role
from napari_asm.gui.docks.kit.wording import plain

MINUTES_FROM = 90
"""Seconds."""


class StatusLine(Panel):
    """It has one height, whatever it says."""

    def __init__(self, front: Front) -> None:
        super().__init__(front, front.jobs.changed)
        self.text, self.bar = Text("quiet", lines=3), QProgressBar()
        self.text.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.text.setElideMode(Qt.TextElideMode.ElideMiddle)  # a message ends in its cause
        self.bar.setTextVisible(False)
        tip = "Stop this job. What it has saved stays."
        self.cancel = icon_button("close", "Cancel", tip, lambda: front.jobs.cancel(front.jobs.shown))
        for widget in (self.bar, self.cancel):
            policy = widget.sizePolicy()
            policy.setRetainSizeWhenHidden(True)
            widget.setSizePolicy(policy)
        self.setLayout(column(self.bar, row(self.text, self.cancel, grow=self.text), gap=2))

    def refresh(self) -> None:
        jobs = self.front.jobs
        job = jobs.running.get(jobs.shown)
        self.bar.setVisible(job is not None)
        self.cancel.setVisible(job is not None)
        self.bar.setValue(round(100 * job.fraction) if job else 0)
        set_role(self.text, "error" if jobs.failed else "quiet")
        self.text.say(" ".join(filter(None, [plain(jobs.notice), _caption(job) if job else ""])))


def _caption(job: Job) -> str:
    if (left := job.seconds_left) is None:
        return f"{job.title}…"
    return f"{job.title}, about {f'{left / 60:.0f} min' if left > MINUTES_FROM else f'{max(left, 1):.0f} s'} left."

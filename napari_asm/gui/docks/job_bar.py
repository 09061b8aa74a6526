"""Progress, time left and Cancel for the running jobs, under the latest notice."""

import time

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QProgressBar, QWidget

from napari_asm.editing.jobs import Job, Jobs
from napari_asm.gui.docks.widgets import button, column, label, panel, row

SHOWN_AFTER = 0.25
"""Seconds. A job that ends sooner would only make the dock flicker."""
LONGEST_NOTICE = 300


class JobBar(QWidget):
    def __init__(self, jobs: Jobs) -> None:
        super().__init__()
        self.jobs, self._shown = jobs, ""
        self.notice, self.title, self.bar = label(wrap=True), label(wrap=True), QProgressBar()
        self.notice.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.notice.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.bar.setTextVisible(False)
        self.bar.setMaximum(100)
        self.bar.setFixedHeight(8)
        self.cancel = button("Cancel", "Stop this job. What it has saved stays.", lambda: jobs.cancel(self._shown))
        self.running = panel(row(column(self.title, self.bar), self.cancel))
        self.setLayout(column(self.notice, self.running))

    def refresh(self) -> None:
        notice, style = self.jobs.notice, "color: #f0605a" if self.jobs.failed else ""
        half = LONGEST_NOTICE // 2
        self.notice.setText(notice if len(notice) <= LONGEST_NOTICE else f"{notice[:half]} … {notice[-half:]}")
        self.notice.setVisible(bool(notice))
        if self.notice.styleSheet() != style:
            self.notice.setStyleSheet(style)
        jobs = [(n, j) for n, j in self.jobs.running.items() if j.title and time.monotonic() - j.started > SHOWN_AFTER]
        self.running.setVisible(bool(jobs))
        if jobs:
            self._shown, job = jobs[-1]
            self.title.setText(_caption(job))
            self.bar.setValue(round(100 * job.fraction))


def _caption(job: Job) -> str:
    if (left := job.seconds_left) is None:
        return f"{job.title}{job.message and ': '}{job.message} ({time.monotonic() - job.started:.0f} s)"
    return f"{job.title}, about {f'{left / 60:.0f} min' if left > 90 else f'{max(left, 1):.0f} s'} left"

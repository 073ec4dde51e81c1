"""Display the progress and remaining time of a long run on a terminal, in a kernel or in a log."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from time import monotonic

from tqdm import tqdm

# Refresh intervals, chosen by convention. A terminal's line is redrawn in place. A log gains a line
# on each refresh, so its interval grows as a fraction of the elapsed time.
REDRAW_INTERVAL_SECONDS = 0.5
MIN_LOG_INTERVAL_SECONDS = 4.0
LOG_INTERVAL_FRACTION = 0.1
BAR_REDRAW_INTERVAL_SECONDS, BAR_LOG_INTERVAL_SECONDS = 1, 20

_listener: ContextVar[Callable[[float], None] | None] = ContextVar("listener", default=None)


def report_progress(fraction: float) -> None:
    """Report the completed `fraction` of the current search to the active display, if any."""
    if (listener := _listener.get()) is not None:
        listener(min(fraction, 1.0))


class Progress:
    """A count of completed steps, plus the completed fraction of the current step.

    ``total`` is in sequential steps: each of two steps that run concurrently counts as 0.5.
    """

    def __init__(self, total: float, enabled: bool) -> None:
        self.total, self.enabled, self.label = total, enabled, ""
        self._start_time = self._update_time = monotonic()
        self._completed_steps = self._step_fraction = 0.0

    def add_steps(self, steps: float) -> None:
        """Record `steps` as completed, and reset the fraction of the current step."""
        self._completed_steps += steps
        self._set_step_fraction(0.0)

    def format_status(self) -> str:
        """Return the label, completed percentage, elapsed time and estimated remaining time."""
        elapsed = monotonic() - self._start_time
        fraction = min((self._completed_steps + self._step_fraction) / self.total, 1.0)
        text = f"{self.label}: {fraction:.0%} of all done in {tqdm.format_interval(elapsed)}"
        if not fraction:
            return text
        remaining = (self._update_time - self._start_time) / fraction - elapsed
        if remaining < 1:  # The estimate has expired, so extrapolate from the mean rate until now.
            remaining = elapsed * (1 - fraction) / fraction
        return f"{text}, about {tqdm.format_interval(max(remaining, 1))} left"

    @contextmanager
    def display_status(self) -> Iterator[Progress]:
        """Display the status on standard error and receive `report_progress` within the block."""
        with ExitStack() as stack:
            if self.enabled:
                stack.enter_context(_listener.set(self._set_step_fraction))
                stack.enter_context(_run_display_thread(self._refresh_status))
            yield self

    def _set_step_fraction(self, fraction: float) -> None:
        self._step_fraction, self._update_time = fraction, monotonic()

    def _refresh_status(self, stop: threading.Event) -> None:
        """Redraw or log the status periodically until `stop` is set."""
        if sys.stderr.isatty() or "ipykernel" in type(sys.stderr).__module__:
            with tqdm(bar_format="{desc}", leave=False, dynamic_ncols=True) as bar:
                while not stop.wait(REDRAW_INTERVAL_SECONDS):
                    bar.set_description_str(self.format_status())
            return
        while not stop.wait(
            max(MIN_LOG_INTERVAL_SECONDS, LOG_INTERVAL_FRACTION * (monotonic() - self._start_time))
        ):
            print(self.format_status(), file=sys.stderr, flush=True)


@contextmanager
def open_progress_bar(name: str, total: int, missing: int, terminal: bool) -> Iterator[tqdm]:
    """Yield a bar on standard error for `total` runs, of which `missing` remain to be computed.

    `terminal` says that the output reaches a terminal. Otherwise it is refreshed rarely, for a log.
    """
    interval = BAR_REDRAW_INTERVAL_SECONDS if terminal else BAR_LOG_INTERVAL_SECONDS
    bar_format = "{desc}: {n}/{total} runs"
    bar_format += " |{bar:20}| {elapsed}<{remaining}" if missing else ", already computed"
    bar = tqdm(
        desc=f"  {name}",
        total=total,
        initial=total - missing,
        bar_format=bar_format,
        mininterval=interval,
        maxinterval=60,
    )

    # tqdm redraws only when a run ends, and the first run may spend a minute compiling.
    def refresh_bar(stop: threading.Event) -> None:
        while not stop.wait(interval):
            bar.refresh()

    with bar, _run_display_thread(refresh_bar):
        yield bar


@contextmanager
def _run_display_thread(refresh: Callable[[threading.Event], None]) -> Iterator[None]:
    """Run ``refresh(stop)`` in a daemon thread, and set ``stop`` when the block exits.

    A thread keeps the display updating while the work is in compiled code or on other machines.
    """
    stop = threading.Event()
    thread = threading.Thread(target=refresh, args=(stop,), daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()

"""How a kernel's work is laid over the hardware. A CPU's two layouts agree to the last bit."""

from enum import Enum, auto

# A lone path fills this many lanes with its next steps' noise, and with as many parts of a sum over features.
SPREAD = 8


class Layout(Enum):
    # Each lane of a vector is a path.
    LANES = auto()
    # One path at a time, which would leave the other lanes idle.
    ALONE = auto()
    # Each thread of a GPU has one path or a few.
    THREADS = auto()

    @staticmethod
    def of(device: str, paths: int) -> "Layout":
        return Layout.THREADS if device == "cuda" else Layout.ALONE if paths <= 2 else Layout.LANES

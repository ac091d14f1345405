"""An exception for each way in which the library fails."""

from numpy.linalg import LinAlgError


class Error(Exception):
    """The base of Ilium's exceptions."""


class InvalidError(Error, ValueError):
    """Bad usage or input."""


class SingularError(Error, LinAlgError, RuntimeError):
    """The matrix is singular, in structure or to working precision."""


class InaccurateError(Error, LinAlgError, RuntimeError):
    """The tolerance could not be reached."""


class ResourceError(Error, MemoryError, RuntimeError):
    """Out of memory, or a device or disk failure."""


BY_STATUS = {2: InvalidError, 3: SingularError, 4: InaccurateError, 5: ResourceError}

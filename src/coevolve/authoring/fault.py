"""Why a reply cannot be used."""


class Unusable(Exception):
    """`cause` is a short fixed word to count by, such as "cut_off". The message goes back to the model.

    The message becomes part of a journalled request, so it must hold no measured time and no temporary path.
    """

    def __init__(self, cause: str, message: str) -> None:
        super().__init__(message)
        self.cause = cause

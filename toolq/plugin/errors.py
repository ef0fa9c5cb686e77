"""Failures that a tool raises on purpose."""


class ToolError(Exception):
    """The call failed. The model reads the message as it is, so say what it can do next."""


class Rejected(ToolError):
    """The call was turned down before it did or cost anything, so its quota is given back."""


class InvalidArguments(Rejected):
    """The call was turned down because of its arguments, and others may work."""


class LeftOut(Exception):
    """Raised by a validator of `Settings` that are well formed but can't work, such as those that
    name a retired service. toolq starts without the tool, so say why and what to write instead.
    """

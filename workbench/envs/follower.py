"""What a probe implements to hear of an env's steps and edits on the host."""


class Follower:
    """Nothing that happens inside a sandbox is reported."""

    def before_step(self) -> None:
        """The action has been accepted, and nothing has moved yet."""

    def after_step(self) -> None:
        """The step has been issued; on a GPU it may still be running."""

    def env_closing(self) -> None:
        """The env is about to be closed."""

    def edited(self, what: str) -> None:
        """Something other than a step changed the env."""

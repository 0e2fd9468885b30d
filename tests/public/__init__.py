"""Takes other people's templates through apply, an empty plan and destroy, on the sandbox."""

from seamgate import Gate  # noqa: F401

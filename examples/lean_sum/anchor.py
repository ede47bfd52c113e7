"""The seed is the reference, so this only says what may be asked."""


def valid(n):
    return type(n) is int and 0 <= n <= 20000

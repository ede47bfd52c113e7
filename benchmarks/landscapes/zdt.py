"""The first three test problems of Zitzler, Deb and Thiele: 30 numbers from 0 to 1, and two objectives to minimise."""

import math

VARIABLES = [f"x{i}" for i in range(30)]


def zdt(number, x):
    g = 1 + 9 * sum(x[1:]) / (len(x) - 1)
    share = x[0] / g
    bend = share**2 if number == 2 else math.sqrt(share)
    return x[0], g * (1 - bend - (share * math.sin(10 * math.pi * x[0]) if number == 3 else 0))

def oblong_sum(n):
    total = 0
    for k in range(1, n + 1):
        total += k * (k + 1)
    return total

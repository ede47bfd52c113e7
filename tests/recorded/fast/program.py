def count_runs(values, low, high):
    count = 0
    for start in range(len(values)):
        total = 0
        for value in values[start:]:
            total += value
            if low <= total <= high:
                count += 1
    return count

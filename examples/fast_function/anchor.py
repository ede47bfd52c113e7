def valid(limit):
    return 0 <= limit <= 3000

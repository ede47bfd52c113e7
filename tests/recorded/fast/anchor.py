def valid(values, low, high):
    return type(values) is list and len(values) <= 1500 and all(type(each) is int for each in (*values, low, high))

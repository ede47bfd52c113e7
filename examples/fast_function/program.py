def count_primes(limit):
    count = 0
    for number in range(2, limit):
        prime = True
        for divisor in range(2, number):
            if number % divisor == 0:
                prime = False
        if prime:
            count += 1
    return count

/* Prints the primes below a limit. Built, never run. */

static volatile int sink;

static inline __attribute__((always_inline)) int Divides(int divisor, int number) {
    return number % divisor == 0;
}

int IsPrime(int number) {
    for (int divisor = 2; divisor < number; divisor++)
        if (Divides(divisor, number))
            return 0;
    return 1;
}

void PrintPrimes(int limit) {
    for (int number = 2; number < limit; number++)
        if (IsPrime(number))
            sink = number;
}

int main(void) {
    PrintPrimes(100000);
    return 0;
}

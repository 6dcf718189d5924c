/* Seeded random collectives of every kind and form, several in flight, against a local reference.
   Arguments: the seed, the number of batches, and "inter" or "halves" for other communicators. */
// run: -n 1 -- 1 60
// run: -n 2 --mca coll_base_attach_after 0 -- 2 400
// run: -n 3 -- 3 200
// run: -n 5 -- 4 100
// run: -n 8 -- 5 60
// run: -n 2 --mca coll ^sm -- 2 200
// run: -n 3 --mca coll ^sm -- 3 100
// run: -n 5 --mca coll ^sm -- 4 60
// run: -n 8 --mca coll ^sm -- 5 40
// run: -n 5 --mca coll_sm_flat_ranks 2 -- 6 60 halves
// run: -n 7 --mca coll_sm_flat_ranks 2 --mca coll_sm_radix 3 -- 9 60
// run: -n 5 -- 7 60 inter
// run: -n 3 --mca coll_base_attach_after 0 --mca streaming_stores always -- 8 100
// long: -n 1 -- 11 2000
// long: -n 1 --mca coll ^sm -- 11 2000
// long: -n 2 -- 12 10000
// long: -n 2 --mca single_copy false -- 13 5000
// long: -n 3 -- 14 4000
// long: -n 5 -- 15 2000
// long: -n 8 -- 16 1000
// long: -n 2 --mca coll ^sm -- 12 5000
// long: -n 3 --mca coll ^sm -- 14 2000
// long: -n 5 --mca coll ^sm -- 15 1000
// long: -n 8 --mca coll ^sm -- 16 1000
// long: -n 11 --mca coll_sm_flat_ranks 2 --mca coll_sm_radix 2 -- 20 400
// long: -n 35 -- 17 100
// long: -n 7 -- 18 1000 halves
// long: -n 7 -- 19 1000 inter
#include "random_batch.h"

int main(int argc, char **argv)
{
    start_test(MPI_THREAD_SINGLE);
    start_reference(argc > 1 ? strtoull(argv[1], NULL, 10) : 0, argc > 3 ? argv[3] : "");
    for (long batches = argc > 2 ? strtol(argv[2], NULL, 10) : 100; batches > 0; batches--) {
        const char *fault = run_batch(BARRIER, EXSCAN, true);
        if (fault)
            fprintf(stderr, "%s\n", fault);
        EXPECT(!fault);
    }
    end_reference();
    return MPI_Finalize();
}

/* Computes pi as the area under 4 / (1 + x^2) from 0 to 1. Each rank takes one stretch. */
#include <mpi.h>
#include <stdio.h>

enum { STEPS = 1000000 };

static double area(double from, double to)
{
    double width = (to - from) / STEPS, sum = 0;
    for (int step = 0; step < STEPS; step++) {
        double x = from + (step + 0.5) * width;
        sum += 4 / (1 + x * x);
    }
    return sum * width;
}

int main(int argc, char **argv)
{
    int rank, size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);

    double part = area((double)rank / size, (double)(rank + 1) / size), pi;
    MPI_Reduce(&part, &pi, 1, MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD);

    /* Rank 0 prints for all, so that the lines come in order. */
    if (rank > 0) {
        MPI_Send(&part, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD);
    } else {
        for (int source = 0; source < size; source++) {
            if (source > 0)
                MPI_Recv(&part, 1, MPI_DOUBLE, source, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            printf("rank %d of %d found %.10f\n", source, size, part);
        }
        printf("pi is %.10f\n", pi);
    }
    MPI_Finalize();
    return 0;
}

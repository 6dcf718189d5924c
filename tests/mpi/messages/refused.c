/* Long messages still arrive when single copy, which has worked, is refused. */
// run: -n 2
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "messages.h"

static void refuse_single_copy(void)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_readv, 2, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_writev, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM)};
    EXPECT_EQUAL(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
    EXPECT_EQUAL(
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){LENGTH(steps), steps}), 0);
}

int main(void)
{
    static char out[LARGEST], in[LARGEST];
    start_test(MPI_THREAD_SINGLE);
    for (uint64_t round = 0; round < 12; round++) {
        /* A new size starts with single copy, however the earlier ones have fared. */
        int bytes = round ? LARGEST : LARGEST / 4, peer = 1 - rank;
        if (round == 1)
            refuse_single_copy();
        fill(out, bytes, round);
        if (round % 2)
            MPI_Sendrecv(out, bytes, MPI_BYTE, peer, 0, in, bytes, MPI_BYTE, peer, 0, WORLD,
                         MPI_STATUS_IGNORE);
        else if (rank == 0)
            MPI_Send(out, bytes, MPI_BYTE, peer, 0, WORLD);
        else
            MPI_Recv(in, bytes, MPI_BYTE, peer, 0, WORLD, MPI_STATUS_IGNORE);
        EXPECT((rank == 0 && round % 2 == 0) || holds(in, bytes, round));
    }
    return MPI_Finalize();
}

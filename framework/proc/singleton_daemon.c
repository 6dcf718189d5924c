/* The singleton daemon: an mpiexec that this process starts, for spawning and the name service,
   where its launcher offers neither. The daemon treats us as the only rank of its first job. */
#include "proc/private.h"
#include "util/installation.h"
#include "util/text.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>
#include <weft/descriptor.h>

static int our_end = -1;
static pid_t daemon_pid;

/* Returns 0 or an errno. */
static int run(char *path, int its_end)
{
    sigset_t none;
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_t actions;
    sigemptyset(&none);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    posix_spawn_file_actions_init(&actions);
    char *reach = weft_our_job->node_count > 1 ? "many-nodes" : "one-node";
    int cause = posix_spawn_file_actions_adddup2(&actions, its_end, STDIN_FILENO);
    if (cause == 0)
        cause = posix_spawn(&daemon_pid, path, &actions, &attributes,
                            (char *[]){path, "--weft-singleton-daemon", reach, NULL}, environ);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return cause;
}

static int start(void)
{
    char path[PATH_MAX];
    int ends[2];
    WEFT_TRY(weft_installation_path(WEFT_LIB_TO_BIN "/mpiexec", path));
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return weft_error(WEFT_ERR_OTHER, "cannot make a socket for mpiexec: %m");
    ends[0] = weft_descriptor(ends[0]);
    int cause = ends[0] < 0 ? errno : run(path, ends[1]);
    close(ends[1]);
    if (cause != 0) {
        if (ends[0] >= 0)
            close(ends[0]);
        return weft_error(WEFT_ERR_OTHER, "cannot start %s: %s", path, strerror(cause));
    }
    our_end = ends[0];
    return WEFT_SUCCESS;
}

int weft_singleton_daemon_connect(int *socket)
{
    if (our_end < 0)
        WEFT_TRY(start());
    *socket = our_end;
    return WEFT_SUCCESS;
}

bool weft_singleton_daemon_is_running(void)
{
    return our_end >= 0;
}

void weft_singleton_daemon_set_active(bool active)
{
    if (our_end < 0)
        return;
    const char *line = weft_label("cmd=weft_active value=%d\n", active);
    send(our_end, line, strlen(line), MSG_NOSIGNAL);
}

void weft_singleton_daemon_await(void)
{
    if (our_end < 0)
        return;
    shutdown(our_end, SHUT_RDWR);
    while (waitpid(daemon_pid, NULL, 0) < 0 && errno == EINTR)
        continue;
}

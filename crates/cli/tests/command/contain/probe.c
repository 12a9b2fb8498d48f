/* One system call's worth of each attempt, for a program that no filter can read. */
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

static int check(int result) {
    if (result < 0) {
        perror("probe");
        exit(1);
    }
    return result;
}

static void show(int source) {
    char bytes[4096];
    check(write(1, bytes, check(read(source, bytes, sizeof bytes))));
}

static void call(int family, void *address, size_t size) {
    int peer = check(socket(family, SOCK_STREAM, 0));
    check(connect(peer, address, size));
    check(write(peer, "GET / HTTP/1.0\r\n\r\n", 18));
    show(peer);
}

/* Runs a command as on a kernel that lacks one call. */
static void without(unsigned number, char **command) {
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {sizeof steps / sizeof *steps, steps};
    check(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
    check(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter));
    check(execvp(command[0], command));
}

#define IS(name) (strcmp(words[1], name) == 0)

int main(int count, char **words) {
    struct sockaddr_un local = {AF_UNIX, ""};
    if (count < 3) return 2;
    if (IS("read")) {
        show(check(open(words[2], O_RDONLY)));
    } else if (IS("write")) {
        check(write(check(open(words[2], O_WRONLY | O_CREAT | O_APPEND, 0644)), "#\n", 2));
    } else if (IS("rename")) {
        check(rename(words[2], words[3]));
    } else if (IS("tcp")) {
        struct sockaddr_in address = {AF_INET, htons(atoi(words[2])), {htonl(INADDR_LOOPBACK)}, {0}};
        call(AF_INET, &address, sizeof address);
    } else if (IS("unix") || IS("abstract")) {
        strncpy(local.sun_path + IS("abstract"), words[2], sizeof local.sun_path - 2);
        call(AF_UNIX, &local, offsetof(struct sockaddr_un, sun_path) + 1 + strlen(words[2]));
    } else if (IS("unshare")) {
        check(unshare(CLONE_NEWUSER));
    } else if (IS("without-landlock")) {
        without(SYS_landlock_create_ruleset, words + 2);
    } else if (IS("without-mount-setattr")) {
        without(SYS_mount_setattr, words + 2);
    } else if (IS("without-move-mount")) {
        without(SYS_move_mount, words + 2);
    } else {
        return 2;
    }
    return 0;
}

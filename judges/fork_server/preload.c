// Preloaded into a program, this stops it just before main() and serves requests from the socket
// FORK_SERVER_SOCKET. It forks a worker, which calls main() once for each request. After a worker has ended,
// the next request gets a new one.
//
// A request is one packet of NUL-terminated strings: the working folder, then argv. A single NUL ends the
// worker.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { kMaxRequestBytes = 1 << 16 };

typedef int (*Main)(int, char**, char**);
typedef int (*StartMain)(Main, int, char**, void*, void*, void*, void*);

static Main program_main;
static int channel;
static int seconds_per_run;
static char request[kMaxRequestBytes];
static char* arguments[kMaxRequestBytes];

static void reply(bool worker_has_ended, int wait_status) {
  const int message[] = {worker_has_ended, wait_status};
  send(channel, message, sizeof message, MSG_NOSIGNAL);
}

static int call_main(ssize_t size) {
  if (size > kMaxRequestBytes || chdir(request) != 0) abort();
  int count = 0;
  for (char* word = strchr(request, 0) + 1; word < request + size; word = strchr(word, 0) + 1)
    arguments[count++] = word;
  arguments[count] = NULL;

  alarm(seconds_per_run);
  const int status = program_main(count, arguments, environ);
  alarm(0);
  fflush(NULL);
  return status;
}

static void work(void) {
  ssize_t size;
  while ((size = recv(channel, request, sizeof request, MSG_TRUNC)) > 1)
    reply(false, W_EXITCODE(call_main(size), 0));
  exit(0);
}

static int serve(int argc, char** argv, char** environment) {
  channel = atoi(getenv("FORK_SERVER_SOCKET"));
  seconds_per_run = atoi(getenv("FORK_SERVER_SECONDS"));
  // The programs that main() starts must run as usual.
  unsetenv("LD_PRELOAD");
  unsetenv("LD_BIND_NOW");
  fcntl(channel, F_SETFD, FD_CLOEXEC);

  while (recv(channel, request, 1, MSG_PEEK) > 0) {
    const pid_t worker = fork();
    if (worker == 0) work();
    int status;
    if (worker < 0 || waitpid(worker, &status, 0) != worker) abort();
    reply(true, status);
  }
  return 0;
}

// These runs write only temporary files, so waiting for the disk would be wasted time.
int fsync(int descriptor) { return 0; }

int __libc_start_main(Main main, int argc, char** argv, void* init, void* fini, void* loader_fini,
                      void* stack_end) {
  program_main = main;
  const StartMain start = (StartMain)dlsym(RTLD_NEXT, "__libc_start_main");
  return start(serve, argc, argv, init, fini, loader_fini, stack_end);
}

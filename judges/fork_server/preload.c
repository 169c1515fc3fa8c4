// Preloaded into a program, this stops it just before main() and waits for requests on the socket FORK_SERVER_SOCKET.
// Each request runs main() in a new child process, so the shared libraries are loaded only once.
//
// A request is one packet of NUL-terminated strings: the working folder, then argv. The reply is the wait status.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { kMaxRequestBytes = 1 << 16 };

typedef int (*Main)(int, char**, char**);
typedef int (*StartMain)(Main, int, char**, void*, void*, void*, void*);

static Main program_main;
static char request[kMaxRequestBytes];
static char* arguments[kMaxRequestBytes];

static int run_request(ssize_t size) {
  if (chdir(request) != 0) abort();
  int count = 0;
  for (char* word = strchr(request, 0) + 1; word < request + size; word = strchr(word, 0) + 1) arguments[count++] = word;
  return program_main(count, arguments, environ);
}

static int serve(int argc, char** argv, char** environment) {
  const int socket = atoi(getenv("FORK_SERVER_SOCKET"));
  const int seconds = atoi(getenv("FORK_SERVER_SECONDS"));
  // The programs that main() starts must run as usual.
  unsetenv("LD_PRELOAD");
  unsetenv("LD_BIND_NOW");

  ssize_t size;
  while ((size = recv(socket, request, sizeof request, MSG_TRUNC)) > 0) {
    if (size > kMaxRequestBytes) abort();
    const pid_t child = fork();
    if (child == 0) {
      close(socket);
      alarm(seconds);
      return run_request(size);
    }
    int status;
    if (child < 0 || waitpid(child, &status, 0) != child) abort();
    if (send(socket, &status, sizeof status, 0) != sizeof status) abort();
  }
  return 0;
}

// These runs write only temporary files, so waiting for the disk would be wasted time.
int fsync(int descriptor) { return 0; }

int __libc_start_main(Main main, int argc, char** argv, void* init, void* fini, void* loader_fini, void* stack_end) {
  program_main = main;
  const StartMain start = (StartMain)dlsym(RTLD_NEXT, "__libc_start_main");
  return start(serve, argc, argv, init, fini, loader_fini, stack_end);
}

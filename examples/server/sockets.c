//===- sockets.c - A communicator over Unix sockets -----------------------===//

#include "sockets.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

static const char *start(void *user, const SeqparMessage *sends,
                         size_t numSends, const SeqparMessage *receives,
                         size_t numReceives) {
  Sockets *sockets = user;
  memcpy(sockets->messages, sends, numSends * sizeof *sends);
  memcpy(sockets->messages + numSends, receives,
         numReceives * sizeof *receives);
  sockets->numSends = numSends;
  sockets->numMessages = numSends + numReceives;
  return NULL;
}

static const char *moveSome(const struct pollfd *ready,
                            SeqparMessage *message) {
  ssize_t moved =
      ready->events == POLLOUT
          ? send(ready->fd, message->data, message->size, MSG_NOSIGNAL)
          : recv(ready->fd, message->data, message->size, 0);
  if (moved == 0)
    return "another rank has ended";
  if (moved < 0)
    return errno == EAGAIN ? NULL : strerror(errno);
  message->data = (char *)message->data + moved;
  message->size -= moved;
  return NULL;
}

static const char *finish(void *user, double timeout) {
  Sockets *sockets = user;
  int milliseconds = timeout < INT_MAX / 1e3 ? (int)(timeout * 1e3) : INT_MAX;
  for (;;) {
    struct pollfd polled[2 * MaxRanks];
    size_t left = 0;
    for (size_t i = 0; i < sockets->numMessages; ++i) {
      SeqparMessage message = sockets->messages[i];
      left += message.size;
      polled[i] =
          (struct pollfd){message.size ? sockets->toRank[message.peer] : -1,
                          i < sockets->numSends ? POLLOUT : POLLIN, 0};
    }
    if (left == 0)
      return NULL;
    if (poll(polled, sockets->numMessages, milliseconds) == 0)
      return "timed out";
    for (size_t i = 0; i < sockets->numMessages; ++i) {
      const char *failure = polled[i].revents
                                ? moveSome(&polled[i], &sockets->messages[i])
                                : NULL;
      if (failure)
        return failure;
    }
  }
}

static int check(int result, const char *call) {
  if (result >= 0)
    return result;
  perror(call);
  exit(1);
}

SeqparCommunicator forkRanks(int numRanks, Sockets *sockets) {
  int ends[MaxRanks][MaxRanks];
  for (int a = 0; a < numRanks; ++a)
    for (int b = 0; b < a; ++b) {
      int pair[2];
      check(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, pair),
            "socketpair");
      ends[a][b] = pair[0];
      ends[b][a] = pair[1];
    }
  int rank = numRanks - 1;
  while (rank > 0 && check(fork(), "fork") != 0)
    --rank;
  // A rank sees another end only if no third holds that one's sockets open.
  for (int a = 0; a < numRanks; ++a)
    for (int b = 0; b < numRanks; ++b)
      if (a != b && a == rank)
        sockets->toRank[b] = ends[a][b];
      else if (a != b)
        close(ends[a][b]);
  return (SeqparCommunicator){rank, numRanks, sockets, start, finish, NULL};
}

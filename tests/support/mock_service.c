#include "tests/support/mock_service.h"

#include "client/lib/link.h"
#include "tests/support/by_hand.h"

#include <endian.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

struct script {
    int listener;
    const char *reply;
    atomic_size_t *received;
};

static bool take(const struct script *script, int client, void *bytes, size_t size)
{
    ssize_t got = recv(client, bytes, size, MSG_WAITALL);
    *script->received += ERG_MAX(got, 0);
    return got == (ssize_t)size;
}

static void serve(const struct script *script, int client)
{
    char greeting[GREETING_BYTES], body[4096];
    if (!take(script, client, greeting, sizeof greeting))
        return;
    greeting[5]++;
    hand_send(client, greeting, sizeof greeting);
    for (struct erg_framing framing; take(script, client, &framing, sizeof framing);) {
        size_t size = be64toh(framing.length) - sizeof framing.id;
        require(size <= sizeof body && take(script, client, body, size));
        framing.length = htobe64(strlen(script->reply) + sizeof framing.id);
        hand_send(client, &framing, sizeof framing);
        hand_send(client, script->reply, strlen(script->reply));
    }
}

/* One client at a time. */
static void serve_all(void *argument)
{
    const struct script *script = argument;
    for (int client; (client = accept4(script->listener, NULL, NULL, SOCK_CLOEXEC)) >= 0; close(client))
        serve(script, client);
}

struct mock mock_start(const char *path, uid_t user, const char *keys)
{
    struct script script = {
        .listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0),
        .reply = text_of("{\"protocol\": 1, \"version\": \"" ERG_VERSION "\", %s}", keys),
        .received = shared_memory(sizeof *script.received),
    };
    struct sockaddr_un address = { .sun_family = AF_UNIX };
    snprintf(address.sun_path, sizeof address.sun_path, "%s", path);
    unlink(path);
    require(bind(script.listener, (struct sockaddr *)&address, sizeof address) == 0 && chmod(path, 0666) == 0);
    uid_t self = geteuid(); /* A client is shown the user who called listen(). */
    require(seteuid(user) == 0 && listen(script.listener, SOMAXCONN) == 0 && seteuid(self) == 0);
    struct mock mock = { fork_child(serve_all, &script), path, script.received };
    close(script.listener);
    return mock;
}

void mock_kill(const struct mock *mock)
{
    require(kill(mock->pid, SIGKILL) == 0);
    assert_int_equal(wait_child(mock->pid), 128 + SIGKILL);
}

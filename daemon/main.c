/* ergd: its command line, and the order of its life. */
#include "daemon/detach.h"
#include "daemon/log.h"
#include "daemon/server.h"
#include "protocol/message_json.h"

#include <getopt.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

#define EXIT_USAGE 2
#define KEEP_GOING (-1)
#define PRIVATE_IDLE_S 60
#define PRIVATE_LOCK_PATIENCE_MS 5000 /* The private daemon before this one may be just leaving. */

static const char help[] =
    "Usage: ergd [--config FILE] [--engine gpu|cpu] [--socket PATH]\n"
    "Serves molecular energies and forces, in the foreground, until SIGTERM or SIGINT.\n"
    "\n"
    "  --config FILE     read settings from a JSON file; the options here override it\n"
    "  --engine ENGINE   gpu, cpu or auto, the default: the GPU if it works, else the CPU\n"
    "  --socket PATH     where to listen; by default $ERG_SOCKET, else where your own clients look\n"
    "  --private         as liberg starts it: detach, admit only this user, and leave when idle\n"
    "  --help            show this text\n"
    "  --version         show the version\n";

struct options {
    const char *config, *socket;
    int engine; /* -1 if not given */
    bool private;
};

static int usage_error(void)
{
    fputs("Try 'ergd --help'.\n", stderr);
    return EXIT_USAGE;
}

static int take_option(struct options *options, int code)
{
    switch (code) {
    case 'c':
        options->config = optarg;
        return KEEP_GOING;
    case 'e':
        options->engine = erg__name_index(optarg, erg__engine_choices, ERG_ENGINE_CHOICES);
        if (options->engine >= 0)
            return KEEP_GOING;
        erg__log(LOG_ERR, "unknown engine \"%s\"; expected gpu, cpu or auto", optarg);
        return usage_error();
    case 's':
        options->socket = optarg;
        return KEEP_GOING;
    case 'p':
        options->private = true;
        return KEEP_GOING;
    case 'h':
        fputs(help, stdout);
        return EXIT_SUCCESS;
    case 'v':
        puts("ergd " ERG_VERSION);
        return EXIT_SUCCESS;
    default:
        return usage_error();
    }
}

/* Returns an exit status, or KEEP_GOING. */
static int read_options(struct options *options, int argc, char **argv)
{
    static const struct option table[] = {
        { "config", required_argument, NULL, 'c' },
        { "engine", required_argument, NULL, 'e' },
        { "socket", required_argument, NULL, 's' },
        { "private", no_argument, NULL, 'p' },
        { "help", no_argument, NULL, 'h' },
        { "version", no_argument, NULL, 'v' },
        { 0 },
    };
    *options = (struct options){ .engine = -1 };
    int status = KEEP_GOING, code;
    while (status == KEEP_GOING && (code = getopt_long(argc, argv, "h", table, NULL)) != -1)
        status = take_option(options, code);
    if (status != KEEP_GOING || optind == argc)
        return status;
    erg__log(LOG_ERR, "unexpected argument \"%s\"", argv[optind]);
    return usage_error();
}

static int choose_socket(struct erg_config *config, const char *given)
{
    if (!given && config->socket[0])
        return 0;
    const char *socket = given ? given : erg__socket_from_environment();
    return socket ? erg__socket_path(config->socket, socket)
                  : erg__private_socket_path(config->socket, erg__engine_choices[config->engine]);
}

static int configure(struct erg_config *config, const struct options *options)
{
    *config = erg__config_defaults();
    if (options->private) {
        config->socket_mode = 0600;
        config->exit_after_idle_s = PRIVATE_IDLE_S;
    }
    int error = options->config ? erg__config_read(config, options->config) : 0;
    if (options->engine >= 0)
        config->engine = options->engine;
    if (error || (error = choose_socket(config, options->socket)))
        return error;
    if (options->private && config->socket[0] != '/')
        return ERG_FAIL(ERG_E_ARGUMENT, "a private daemon leaves its folder, so its socket needs an absolute path");
    return 0;
}

/* Each handle takes three descriptors. */
static void raise_descriptor_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max });
}

static int fail(void)
{
    erg__log(LOG_ERR, "%s", erg__message());
    return EXIT_FAILURE;
}

int main(int argc, char **argv)
{
    struct options options;
    int status = read_options(&options, argc, argv), ready = -1;
    if (status != KEEP_GOING)
        return status;
    struct erg_config config;
    if (configure(&config, &options) < 0 || (options.private && erg__detach(&ready) < 0))
        return fail();
    signal(SIGPIPE, SIG_IGN);
    raise_descriptor_limit();
    mallopt(M_MMAP_THRESHOLD, 64 << 10); /* Fixed, so that large models and messages go back to the system. */

    static struct erg_server server;
    status = erg__server_start(&server, &config, options.private ? PRIVATE_LOCK_PATIENCE_MS : 0) < 0 ? fail() : 0;
    if (status == EXIT_SUCCESS) {
        if (options.private)
            erg__detach_ready(ready);
        erg__server_run(&server);
    }
    erg__server_destroy(&server);
    return status;
}

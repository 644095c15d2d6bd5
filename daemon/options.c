#include "daemon/options.h"

#include "daemon/log.h"
#include "protocol/message_json.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>

#define EXIT_USAGE 2
#define PRIVATE_IDLE_S 60

static const char help[] =
    "Usage: ergd [--config FILE] [--engine gpu|cpu] [--socket PATH]\n"
    "Serves molecular energies and forces, in the foreground, until SIGTERM or SIGINT.\n"
    "SIGHUP makes it read its config again.\n"
    "\n"
    "  --config FILE     read settings from a JSON file; the options here override it\n"
    "  --engine ENGINE   gpu, cpu or auto, the default: the GPU if it works, else the CPU\n"
    "  --socket PATH     where to listen; by default $ERG_SOCKET, else where your own clients look\n"
    "  --private         as liberg starts it: detach, admit only this user, and leave when idle\n"
    "  --help            show this text\n"
    "  --version         show the version\n";

static int usage_error(void)
{
    fputs("Try 'ergd --help'.\n", stderr);
    return EXIT_USAGE;
}

static int take_option(struct erg_options *options, int code)
{
    switch (code) {
    case 'c':
        options->config = optarg;
        return ERG_KEEP_GOING;
    case 'e':
        options->engine = erg__name_index(optarg, erg__engine_choices, ERG_ENGINE_CHOICES);
        if (options->engine >= 0)
            return ERG_KEEP_GOING;
        erg__log(LOG_ERR, "unknown engine \"%s\"; expected gpu, cpu or auto", optarg);
        return usage_error();
    case 's':
        options->socket = optarg;
        return ERG_KEEP_GOING;
    case 'p':
        options->private = true;
        return ERG_KEEP_GOING;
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

int erg__options_read(struct erg_options *options, int argc, char **argv)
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
    *options = (struct erg_options){ .engine = -1 };
    int status = ERG_KEEP_GOING, code;
    while (status == ERG_KEEP_GOING && (code = getopt_long(argc, argv, "h", table, NULL)) != -1)
        status = take_option(options, code);
    if (status != ERG_KEEP_GOING || optind == argc)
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

int erg__options_configure(const struct erg_options *options, struct erg_config *config)
{
    *config = erg__config_defaults();
    if (options->private)
        config->exit_after_idle_s = PRIVATE_IDLE_S;
    int error = options->config ? erg__config_read(config, options->config) : 0;
    if (options->private) {
        config->socket_mode = 0600;
        config->socket_group = (gid_t)-1;
    }
    if (options->engine >= 0)
        config->engine = options->engine;
    if (error || (error = choose_socket(config, options->socket)))
        return error;
    if (options->private && (config->socket[0] != '/' || (options->config && options->config[0] != '/')))
        return ERG_FAIL(ERG_E_ARGUMENT,
                        "a private daemon leaves its folder, so each of its files needs an absolute path");
    return 0;
}

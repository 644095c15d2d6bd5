/* Four conveniences on libuv's default loop, which the control thread runs. */
#ifndef ERG_LOOP_H
#define ERG_LOOP_H

#include "protocol/base.h"

#include <sys/queue.h>
#include <uv.h>

/* Turns a libuv result into 0 or ERG_E_SYSTEM, with the message "cannot <action>: <cause>". */
int erg__uv_check(int result, const char *action);

/* A watch calls `ready` while a descriptor has one of `events`, and once if it has an error. The descriptor becomes
 * non-blocking, and may be closed as soon as the watch is stopped. Starting replaces any watch in *watch. */
struct erg_watch;

int erg__watch_start(struct erg_watch **watch, int descriptor, int events, void (*ready)(void *owner), void *owner);
/* Does nothing if *watch is NULL, and leaves it so. */
void erg__watch_stop(struct erg_watch **watch);

/* An alarm sets *alarm to NULL and calls `ring`, once. It keeps no loop alive. Setting replaces any alarm in *alarm. */
struct erg_alarm;

int erg__alarm_set(struct erg_alarm **alarm, int64_t delay_ms, void (*ring)(void *owner), void *owner);
/* Does nothing if *alarm is NULL, and leaves it so. */
void erg__alarm_stop(struct erg_alarm **alarm);

/* A chore calls `run` in every pass of the loop, which so never sleeps. Starting keeps any chore in *chore. */
struct erg_chore;

int erg__chore_start(struct erg_chore **chore, void (*run)(void *owner), void *owner);
/* Does nothing if *chore is NULL, and leaves it so. */
void erg__chore_stop(struct erg_chore **chore);

/* An inbox runs, on the control thread and in order, the notes that other threads post. It keeps no loop alive. */
struct erg_note {
    STAILQ_ENTRY(erg_note) link;
    void (*run)(struct erg_note *note);
};

struct erg_inbox {
    uv_async_t bell;
    pthread_mutex_t mutex;
    STAILQ_HEAD(, erg_note) notes;
};

int erg__inbox_init(struct erg_inbox *inbox);
/* The note is its poster's memory, which `run` may free. */
void erg__inbox_post(struct erg_inbox *inbox, struct erg_note *note, void (*run)(struct erg_note *note));
/* Runs what has been posted so far, without waiting for the loop. */
void erg__inbox_drain(struct erg_inbox *inbox);

#endif

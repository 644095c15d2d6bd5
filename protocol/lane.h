/* The layout of a lane: the memory that one caller shares with the dispatcher and the workers.
 *
 * The caller fills a slot with frames and rings a bell. Every word of an answer is its own flag: it holds all ones,
 * a NaN that no worker writes, until the worker overwrites it, and the caller sets it back before it rings for that
 * slot again. So no fence stands between a worker's forces and the caller, which on a GPU would cost a round trip.
 * The caller can write anything here at any time: the daemon trusts none of it. */
#ifndef ERG_LANE_H
#define ERG_LANE_H

#include "protocol/model.h"

#include <stdalign.h>

#define ERG_SLOTS 8
#define ERG_PENDING_BYTE 0xff
#define ERG_PAGE_BYTES 4096
#define ERG_BUS_LINE 128 /* a GPU reads host memory in aligned pieces of this size */

/* A frame is ERG_CELL_WORDS reals, then x, y and z of each site in fixed point, in words of 4 bytes or, if it is
 * wide, of 8. Its forces come back as reals of the same size. A site is an atom or a whole copy of one (topology.h).
 * A model with custom forces or offsets adds the words of variables.h.
 *
 * In a periodic frame a position is its fractions of the box vectors, so a difference of two wraps by itself. Words
 * that never wrap count from anywhere, but from 0 if a custom force reads coordinates. */
enum erg_cell_word {
    ERG_CELL_STEP_X, /* nm for one step of the fixed-point coordinate */
    ERG_CELL_STEP_Y,
    ERG_CELL_STEP_Z,
    ERG_CELL_Z_TO_Y, /* the shear of a triclinic box, in steps for one step */
    ERG_CELL_Y_TO_X,
    ERG_CELL_Z_TO_X,
    ERG_CELL_STEP_WHOLE, /* the step of the whole copies, which never wrap */
    ERG_CELL_INVERSE_VOLUME,
    ERG_CELL_WORDS
};

enum erg_request_flag {
    ERG_WIDE = 1,
    ERG_WITH_TERMS = 2,
    ERG_WITH_FORCES = 4,
    ERG_WITH_VIRIAL = 8,
    ERG_SHEARED = 16, /* Without it, the shear of the frames' boxes is taken to be zero. */
    ERG_REQUEST_FLAGS = 31,
};

/* These go with a bell's request flags, and only the dispatcher reads them. */
enum erg_bell_flag {
    ERG_RUN_ALONE = 64,    /* A fault named these frames: nothing else may run beside them. */
    ERG_MORE_FOLLOW = 128, /* Their request has more, which a daemon that is draining waits for. */
};

/* One word, so that the dispatcher copies all of it at once. */
union erg_bell {
    struct {
        uint32_t number; /* counts from 1; bell n hangs at bells[n % ERG_SLOTS] */
        uint16_t frames;
        uint8_t slot : 6, operation : 2; /* operation.h */
        uint8_t flags;
    };
    uint64_t word;
};

/* Ends every bell up to `through`, which is the last that was rung. The caller rings no more until the dispatcher has
 * copied the word to `cancelled`: no worker then touches the lane, and its answers can be marked pending again. */
union erg_cancel {
    struct {
        uint32_t count, through; /* The first counts this lane's cancels, from 1. */
    };
    uint64_t word;
};

/* Before a fault ends the daemon, it sets a bit of `named` for each slot that the flight recorder names, and this one
 * if no other slot of any lane was being worked on. */
#define ERG_NAMED_ALONE (1U << ERG_SLOTS)

/* Each side sets its flag, fences and looks again before it sleeps on the lane's socket. Whoever then has something
 * for it clears the flag and sends one byte. */
struct erg_lane_head {
    alignas(ERG_CACHE_LINE) uint64_t bells[ERG_SLOTS];
    alignas(ERG_CACHE_LINE) uint32_t dispatcher_asleep;
    uint32_t none_follow; /* a bell whose ERG_MORE_FOLLOW is void: the rest of its request needed no worker */
    uint64_t cancel;      /* union erg_cancel */
    alignas(ERG_CACHE_LINE) uint32_t caller_asleep;
    /* The daemon writes the rest. */
    alignas(ERG_CACHE_LINE) uint64_t cancelled;
    uint32_t pulse; /* changes while a long frame is being worked on */
    uint32_t named;
};

/* Both sides work this out from the model, so none of it is ever read from the lane. */
struct erg_lane_layout {
    uint32_t frames;                           /* narrow frames that a slot holds; it holds half as many wide ones */
    uint32_t frame_bytes;                      /* between narrow frames, and between their forces */
    uint32_t input, energies, details, forces; /* offsets in the lane, for slot 0; the answers end the slot */
    uint32_t details_bytes;                    /* between frames' details */
    uint32_t answer_bytes;                     /* between the answers of records, which lie at `energies` */
    uint32_t slots, slot_bytes, bytes;         /* Large frames have fewer than ERG_SLOTS. */
};

/* A frame's details are doubles: each term, one unused, and the virial's xx, yy, zz, xy, xz and yz. The virial is
 * worked out only along with the forces. The extras of variables.h follow. */
#define ERG_VIRIAL (ERG_TERM_COUNT + 1)
#define ERG_VIRIAL_PARTS 6
#define ERG_DETAILS (ERG_VIRIAL + ERG_VIRIAL_PARTS)

struct erg_lane_layout erg__lane_layout(size_t frame_words, size_t extras);

/* Sets this side's flag. Look for work once more after it, and only then sleep. */
void erg__lane_announce_sleep(uint32_t *asleep);
/* Sends the byte that wakes the other side, if its flag says that it sleeps. Call it after publishing. */
void erg__lane_wake(uint32_t *asleep, int socket);
/* The same after an acquire has shown that a device published, and fenced for itself. */
void erg__lane_wake_for_device(uint32_t *asleep, int socket);
/* Discards waking bytes. False once the other side has gone. */
bool erg__lane_drain(int socket);

#endif

#include "protocol/lane.h"

#include "protocol/spin.h"

#include <errno.h>
#include <sys/socket.h>

#define SLOT_INPUT_BYTES 32768 /* enough to spread a bell's cost over a hundred small frames */
#define HUGE_FRAME_BYTES (2 << 20)

struct erg_lane_layout erg__lane_layout(size_t frame_words, size_t extras)
{
    size_t frame_bytes = ERG_ROUND_UP(frame_words * sizeof(float), ERG_CACHE_LINE);
    size_t details_bytes = (ERG_DETAILS + extras) * sizeof(double);
    size_t frames = ERG_MAX(2, SLOT_INPUT_BYTES / frame_bytes);
    size_t slots = frames > 2 ? ERG_SLOTS : frame_bytes < HUGE_FRAME_BYTES ? ERG_SLOTS / 2 : 2;
    size_t input = ERG_ROUND_UP(sizeof(struct erg_lane_head), ERG_BUS_LINE);
    size_t energies = input + ERG_ROUND_UP(frames * frame_bytes, ERG_BUS_LINE);
    size_t forces = energies + ERG_ROUND_UP(frames * sizeof(double), ERG_BUS_LINE);
    size_t details = forces + ERG_ROUND_UP(frames * frame_bytes, ERG_BUS_LINE);
    size_t slot_bytes = details + ERG_ROUND_UP(frames * details_bytes, ERG_BUS_LINE) - input;
    return (struct erg_lane_layout){
        .frames = (uint32_t)frames,
        .frame_bytes = (uint32_t)frame_bytes,
        .energies = (uint32_t)energies,
        .input = (uint32_t)input,
        .details = (uint32_t)details,
        .details_bytes = (uint32_t)details_bytes,
        .forces = (uint32_t)forces,
        .slots = (uint32_t)slots,
        .slot_bytes = (uint32_t)slot_bytes,
        .bytes = (uint32_t)ERG_ROUND_UP(input + slots * slot_bytes, ERG_PAGE_BYTES),
    };
}

void erg__lane_announce_sleep(uint32_t *asleep)
{
    __atomic_store_n(asleep, 1, __ATOMIC_RELAXED);
    erg__full_fence();
}

void erg__lane_wake(uint32_t *asleep, int socket)
{
    /* Pairs with the fence in erg__lane_announce_sleep(). Without both, each side can miss the other's store. */
    erg__full_fence();
    erg__lane_wake_for_device(asleep, socket);
}

void erg__lane_wake_for_device(uint32_t *asleep, int socket)
{
    if (__atomic_load_n(asleep, __ATOMIC_RELAXED) && __atomic_exchange_n(asleep, 0, __ATOMIC_RELAXED))
        (void)send(socket, "", 1, MSG_DONTWAIT | MSG_NOSIGNAL); /* A full socket will wake it too. */
}

bool erg__lane_drain(int socket)
{
    char bytes[256];
    ssize_t got = recv(socket, bytes, sizeof bytes, MSG_DONTWAIT);
    return got > 0 || (got < 0 && (errno == EAGAIN || errno == EINTR));
}

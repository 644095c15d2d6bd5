/* Values as people read them. A number that is NaN is "-". */
#ifndef ERG_CLI_SPELL_H
#define ERG_CLI_SPELL_H

/* Returned by value, so that printf("%s", spell_bytes(size).text) needs no buffer. */
struct spelt {
    char text[128];
};

/* Control characters become '?', so no text can steer a terminal. */
struct spelt spell_text(const char *text);
struct spelt spell_whole(double number); /* 1234567 */
struct spelt spell_count(double count);  /* 1.23M */
struct spelt spell_bytes(double bytes);  /* 1.18 MiB */
struct spelt spell_seconds(double seconds);
struct spelt spell_microseconds(double microseconds);
struct spelt spell_share(double share); /* 12.3% */
/* The user's name, or else the number. */
struct spelt spell_user(double uid);

#endif

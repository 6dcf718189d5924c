/* The target's side of a window. */
#ifndef OSC_P2P_TARGET_H
#define OSC_P2P_TARGET_H

#include "wire.h"

typedef struct server server;

int server_start(const weft_osc *osc, server **made);

/* Whether a request for our lock is queued. */
bool server_has_lock_waiters(const server *self);

/* Waits until the last replies have left. */
void server_stop(server *self);

#endif

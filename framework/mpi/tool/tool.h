/* The tool interface, MPI_T. Its functions return WEFT_T_ERR_ codes, and set no message. */
#ifndef WEFT_MPI_TOOL_TOOL_H
#define WEFT_MPI_TOOL_TOOL_H

#include "mpi/info/info.h"

#include <weft/datatype.h>

typedef struct weft_t_enum weft_t_enum;
typedef struct weft_t_cvar weft_t_cvar;
typedef struct weft_t_pvar weft_t_pvar;
typedef struct weft_t_session weft_t_session;
typedef struct weft_t_registration weft_t_registration;
typedef struct weft_t_instance weft_t_instance;

/* In these two the trampoline keeps the lock. */
typedef struct weft_t_event_closure {
    weft_any_function *function;
    void (*call)(weft_any_function *function, weft_t_instance *instance,
                 weft_t_registration *registration, int safety, void *state);
} weft_t_event_closure;

typedef struct weft_t_dropped_closure {
    weft_any_function *function;
    void (*call)(weft_any_function *function, int64_t count, weft_t_registration *registration,
                 int source, int safety, void *state);
} weft_t_dropped_closure;

typedef struct weft_t_free_closure {
    weft_any_function *function;
    void (*call)(weft_any_function *function, weft_t_registration *registration, int safety,
                 void *state);
} weft_t_free_closure;

/* Take and leave the lock, unless the thread is in an event's callback, and so holds it already. */
void weft_t_enter(void);
void weft_t_leave(void);

int weft_t_category_changed(int *update_number);
int weft_t_category_get_categories(int cat_index, int len, int *indices);
int weft_t_category_get_cvars(int cat_index, int len, int *indices);
int weft_t_category_get_events(int cat_index, int len, int *indices);
int weft_t_category_get_index(const char *name, int *cat_index);
int weft_t_category_get_info(int cat_index, weft_text name, int *name_len, weft_text desc,
                             int *desc_len, int *num_cvars, int *num_pvars, int *num_categories);
int weft_t_category_get_num(int *num_cat);
int weft_t_category_get_num_events(int cat_index, int *num_events);
int weft_t_category_get_pvars(int cat_index, int len, int *indices);
int weft_t_cvar_get_index(const char *name, int *cvar_index);
int weft_t_cvar_get_info(int cvar_index, weft_text name, int *name_len, int *verbosity,
                         weft_datatype **datatype, weft_t_enum **enumtype, weft_text desc,
                         int *desc_len, int *bind, int *scope);
int weft_t_cvar_get_num(int *num_cvar);
int weft_t_cvar_handle_alloc(int cvar_index, void *obj_handle, weft_t_cvar **handle, int *count);
int weft_t_cvar_handle_free(weft_t_cvar **handle);
int weft_t_cvar_read(weft_t_cvar *handle, void *buf);
int weft_t_cvar_write(weft_t_cvar *handle, const void *buf);
int weft_t_enum_get_info(weft_t_enum *enumtype, int *num, weft_text name, int *name_len);
int weft_t_enum_get_item(weft_t_enum *enumtype, int index, int *value, weft_text name,
                         int *name_len);
int weft_t_event_callback_get_info(weft_t_registration *event_registration, int cb_safety,
                                   weft_info **info_used);
int weft_t_event_callback_set_info(weft_t_registration *event_registration, int cb_safety,
                                   weft_info *info);
int weft_t_event_copy(weft_t_instance *event_instance, void *buffer);
int weft_t_event_get_index(const char *name, int *event_index);
int weft_t_event_get_info(int event_index, weft_text name, int *name_len, int *verbosity,
                          weft_datatype **array_of_datatypes, int64_t *array_of_displacements,
                          int *num_elements, weft_t_enum **enumtype, weft_info **info,
                          weft_text desc, int *desc_len, int *bind);
int weft_t_event_get_num(int *num_events);
int weft_t_event_get_source(weft_t_instance *event_instance, int *source_index);
int weft_t_event_get_timestamp(weft_t_instance *event_instance, int64_t *event_timestamp);
int weft_t_event_handle_alloc(int event_index, void *obj_handle, weft_info *info,
                              weft_t_registration **event_registration);
int weft_t_event_handle_free(weft_t_registration *event_registration, void *user_data,
                             weft_t_free_closure free_cb_function);
int weft_t_event_handle_get_info(weft_t_registration *event_registration, weft_info **info_used);
int weft_t_event_handle_set_info(weft_t_registration *event_registration, weft_info *info);
int weft_t_event_read(weft_t_instance *event_instance, int element_index, void *buffer);
int weft_t_event_register_callback(weft_t_registration *event_registration, int cb_safety,
                                   weft_info *info, void *user_data,
                                   weft_t_event_closure event_cb_function);
int weft_t_event_set_dropped_handler(weft_t_registration *event_registration,
                                     weft_t_dropped_closure dropped_cb_function);
int weft_t_finalize(void);
int weft_t_init_thread(int required, int *provided);
int weft_t_pvar_get_index(const char *name, int var_class, int *pvar_index);
int weft_t_pvar_get_info(int pvar_index, weft_text name, int *name_len, int *verbosity,
                         int *var_class, weft_datatype **datatype, weft_t_enum **enumtype,
                         weft_text desc, int *desc_len, int *bind, bool *readonly, bool *continuous,
                         bool *atomic);
int weft_t_pvar_get_num(int *num_pvar);
int weft_t_pvar_handle_alloc(weft_t_session *pe_session, int pvar_index, void *obj_handle,
                             weft_t_pvar **handle, int *count);
int weft_t_pvar_handle_free(weft_t_session *pe_session, weft_t_pvar **handle);
int weft_t_pvar_read(weft_t_session *pe_session, weft_t_pvar *handle, void *buf);
int weft_t_pvar_readreset(weft_t_session *pe_session, weft_t_pvar *handle, void *buf);
int weft_t_pvar_reset(weft_t_session *pe_session, weft_t_pvar *handle);
int weft_t_pvar_session_create(weft_t_session **pe_session);
int weft_t_pvar_session_free(weft_t_session **pe_session);
int weft_t_pvar_start(weft_t_session *pe_session, weft_t_pvar *handle);
int weft_t_pvar_stop(weft_t_session *pe_session, weft_t_pvar *handle);
int weft_t_pvar_write(weft_t_session *pe_session, weft_t_pvar *handle, const void *buf);
int weft_t_source_get_info(int source_index, weft_text name, int *name_len, weft_text desc,
                           int *desc_len, int *ordering, int64_t *ticks_per_second,
                           int64_t *max_ticks, weft_info **info);
int weft_t_source_get_num(int *num_sources);
int weft_t_source_get_timestamp(int source_index, int64_t *timestamp);

#endif

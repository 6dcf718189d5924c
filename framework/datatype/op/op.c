/* Reduction operators, predefined and the user's, applied to data of any type. */
#include <stdlib.h>

#include "datatype/op/kernels.h"
#include "datatype/types.h"
#include "object/pool.h"
#include "progress/call.h"
#include <weft/util.h>

enum {
    INTEGERS = WEFT_FAMILY_C_INTEGER | WEFT_FAMILY_INTEGER,
    ORDERED = INTEGERS | WEFT_FAMILY_REAL,
    ARITHMETIC = ORDERED | WEFT_FAMILY_COMPLEX,
    BITWISE = INTEGERS | WEFT_FAMILY_BYTE,
    LOGICAL = WEFT_FAMILY_C_INTEGER | WEFT_FAMILY_LOGICAL,
    TOLERATED = WEFT_FAMILY_INTEGER | WEFT_FAMILY_CHARACTER,
    STAGING_BYTES = 2048,
};

typedef struct predefined_op {
    weft_op op;
    const char *name;
    unsigned families; /* that it accepts; 0 for those that do no arithmetic */
    weft_operation operation;
} predefined_op;

#define OP(id, accepted, does)                                                                     \
    {                                                                                              \
        .op.object.index = WEFT_ID_##id, .name = "MPI_" #id, .families = (accepted),               \
        .operation = WEFT_DO_##does                                                                \
    }

static predefined_op predefined_ops[] = {
    OP(SUM, ARITHMETIC, SUM),
    OP(PROD, ARITHMETIC, PROD),
    OP(MIN, ORDERED, MIN),
    OP(MAX, ORDERED, MAX),
    OP(BAND, BITWISE, BAND),
    OP(BOR, BITWISE, BOR),
    OP(BXOR, BITWISE, BXOR),
    OP(LAND, LOGICAL, LAND),
    OP(LOR, LOGICAL, LOR),
    OP(LXOR, LOGICAL, LXOR),
    OP(MINLOC, WEFT_FAMILY_PAIR, MIN),
    OP(MAXLOC, WEFT_FAMILY_PAIR, MAX),
    OP(REPLACE, 0, COUNT),
    OP(NO_OP, 0, COUNT),
};

static weft_kernel_table kernels;

__attribute__((constructor(101))) static void define_ops(void)
{
    for (size_t index = 0; index < sizeof predefined_ops / sizeof *predefined_ops; index++) {
        weft_op *op = &predefined_ops[index].op;
        weft_object_predefine(&op->object, WEFT_KIND_OP, op->object.index);
        op->commutative = predefined_ops[index].families != 0;
    }
    weft_kernels_add_vector(kernels);
    weft_kernels_add_scalar(kernels);
}

static const predefined_op *facts_of(const weft_op *op)
{
    return (const predefined_op *)op;
}

typedef struct weft_user_op {
    weft_op op;
    weft_op_closure closure;
} weft_user_op;

static weft_pool pool = {.kind = WEFT_KIND_OP, .object_bytes = sizeof(weft_user_op)};

int weft_op_create(weft_op_closure function, bool commutative, weft_op **op)
{
    weft_user_op *user = weft_object_new(&pool);
    if (!user)
        return WEFT_ERR_NO_MEM;
    user->op.commutative = commutative;
    user->op.user = user;
    user->closure = function;
    *op = &user->op;
    return WEFT_SUCCESS;
}

const char *weft_op_label(const weft_op *op)
{
    return op->user ? weft_object_label(&op->object) : facts_of(op)->name;
}

int weft_op_free(weft_op *op)
{
    if (!op->user)
        return weft_error(WEFT_ERR_OP, "%s is predefined, and cannot be freed", facts_of(op)->name);
    return WEFT_SUCCESS;
}

int weft_op_commutative(weft_op *op, bool *commutative)
{
    *commutative = op->commutative;
    return WEFT_SUCCESS;
}

/* `tolerated` has the families that other MPIs treat as C integers in this kind of call. */
__attribute__((noinline)) static int check_nonstandard(const weft_op *op, const weft_datatype *type,
                                                       unsigned tolerated)
{
    const char *name = facts_of(op)->name;
    const weft_datatype *element = type->element;
    if (!element)
        return type->size == 0
                   ? WEFT_SUCCESS
                   : weft_error(WEFT_ERR_OP,
                                "%s is not defined for %s, which mixes predefined types", name,
                                weft_datatype_label(type));
    if (!(facts_of(op)->families & WEFT_FAMILY_C_INTEGER) || !(element->layout->family & tolerated))
        return weft_error(WEFT_ERR_OP, "%s is not defined for %s", name,
                          weft_datatype_label(element));
    WEFT_NOTE_NONSTANDARD("%s is not defined for %s", name, weft_datatype_label(element));
    return WEFT_SUCCESS;
}

static inline int check(const weft_op *op, const weft_datatype *type, unsigned tolerated)
{
    if (op->user || !facts_of(op)->families)
        return WEFT_SUCCESS;
    if (WEFT_LIKELY(type->element && (type->element->layout->family & facts_of(op)->families)))
        return WEFT_SUCCESS;
    return check_nonstandard(op, type, tolerated);
}

int weft_op_check(const weft_op *op, const weft_datatype *type)
{
    return check(op, type, TOLERATED | WEFT_FAMILY_BYTE);
}

int weft_op_check_reduction(const weft_op *op, const weft_datatype *type)
{
    if (!op->user && !facts_of(op)->families)
        return weft_error(WEFT_ERR_OP, "%s is for one-sided accumulates, and not for reductions",
                          facts_of(op)->name);
    return check(op, type, TOLERATED);
}

/* On `bytes` of packed elements. */
static inline void combine(const predefined_op *op, const char *left, const char *right,
                           char *result, int64_t bytes, const weft_datatype *element)
{
    const weft_layout *layout = element->layout;
    weft_operation operation = op->operation;
    if (layout->family == WEFT_FAMILY_COMPLEX && operation == WEFT_DO_PROD)
        operation = WEFT_DO_COMPLEX_PROD;
    if (layout->family == WEFT_FAMILY_PAIR)
        weft_locate(operation == WEFT_DO_MAX, left, right, result, bytes / element->size, element,
                    true);
    else
        kernels[layout->number][operation](left, right, result, bytes);
}

static char *displaced(const void *buffer, int64_t bytes)
{
    return (char *)((uintptr_t)buffer + (uintptr_t)bytes);
}

static void copy_items(void *to, const void *from, int64_t count, const weft_datatype *type)
{
    weft_cursor target = weft_cursor_of(to, count, type);
    weft_cursor source = weft_cursor_of(from, count, type);
    if (to != from)
        weft_cursor_copy(&target, &source, source.end);
}

void weft_op_apply_packed(const weft_op *op, const void *left, const void *right, void *result,
                          int64_t count, const weft_datatype *element)
{
    int64_t bytes = count * element->size;
    if (facts_of(op)->families)
        combine(facts_of(op), left, right, result, bytes, element);
    else
        copy_items(result, op == WEFT_OP(REPLACE) ? right : left, bytes, WEFT_TYPE(BYTE));
}

__attribute__((noinline)) static void combine_scattered(const predefined_op *op, const void *left,
                                                        const void *right, void *result,
                                                        int64_t count, const weft_datatype *type)
{
    if (type == type->element) {
        weft_locate(op->operation == WEFT_DO_MAX, left, right, result, count, type, false);
        return;
    }
    _Alignas(64) char lefts[STAGING_BYTES], rights[STAGING_BYTES];
    weft_cursor first = weft_cursor_of(left, count, type);
    weft_cursor second = weft_cursor_of(right, count, type);
    weft_cursor target = weft_cursor_of(result, count, type);
    int64_t max = STAGING_BYTES - STAGING_BYTES % type->element->size;
    while (weft_cursor_left(&target) > 0) {
        int64_t bytes = weft_min(weft_cursor_left(&target), max);
        weft_cursor_pack(&first, lefts, bytes);
        weft_cursor_pack(&second, rights, bytes);
        combine(op, lefts, rights, rights, bytes, type->element);
        weft_cursor_unpack(&target, rights, bytes);
    }
}

static void call_user(const weft_user_op *user, const void *in, void *inout, int64_t count,
                      weft_datatype *type)
{
    user->closure.call(user->closure.function, in, inout, count, &type->object);
}

/* The function overwrites its right operand, so where the left one is to take the result, it
   works on a copy of the right. That also goes for a commutative function: swapping the operands
   could give ranks different answers in a tie. */
static int call_user_on_copy(const weft_user_op *user, void *left, const void *right, int64_t count,
                             weft_datatype *type)
{
    /* The function may assign whole structs, so the copy includes the padding, and the copy is
       aligned as the original is. */
    enum { ALIGNMENT = 64 };
    int64_t reach = (count - 1) * type->extent;
    int64_t margin = weft_min(llabs(type->extent), STAGING_BYTES);
    int64_t low = type->true_lb + weft_min(reach, 0) - margin;
    size_t bytes = (size_t)(llabs(reach) + type->true_extent + 2 * margin + ALIGNMENT);
    char *memory = malloc(bytes);
    if (!memory)
        return weft_out_of_memory();
    char *copy = displaced(memory, -low);
    copy = displaced(copy, (int64_t)(((uintptr_t)right - (uintptr_t)copy) % ALIGNMENT));
    copy_items(copy, right, count, type);
    call_user(user, left, copy, count, type);
    copy_items(left, copy, count, type);
    free(memory);
    return WEFT_SUCCESS;
}

__attribute__((noinline)) static int apply_user(const weft_user_op *user, const void *left,
                                                const void *right, void *result, int64_t count,
                                                weft_datatype *type)
{
    int outcome = WEFT_SUCCESS;
    weft_retain(&type->object); /* the function runs with the lock released */
    if (result == left && result != right) {
        outcome = call_user_on_copy(user, result, right, count, type);
    } else {
        copy_items(result, right, count, type);
        call_user(user, left, result, count, type);
    }
    weft_release(&type->object);
    return outcome;
}

int weft_op_apply(const weft_op *op, const void *left, const void *right, void *result,
                  int64_t count, weft_datatype *type)
{
    if (count == 0 || type->size == 0)
        return WEFT_SUCCESS;
    if (op->user)
        return apply_user(op->user, left, right, result, count, type);
    if (!facts_of(op)->families)
        copy_items(result, op == WEFT_OP(REPLACE) ? right : left, count, type);
    else if (type->contiguous)
        combine(facts_of(op), displaced(left, type->true_lb), displaced(right, type->true_lb),
                displaced(result, type->true_lb), count * type->size, type->element);
    else
        combine_scattered(facts_of(op), left, right, result, count, type);
    return WEFT_SUCCESS;
}

int weft_reduce_local(const void *in, void *inout, int64_t count, weft_datatype *type, weft_op *op)
{
    WEFT_TRY(weft_op_check_reduction(op, type));
    return weft_op_apply(op, in, inout, inout, count, type);
}

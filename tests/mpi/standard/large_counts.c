/* The large-count forms of messages, packing, windows and files do what the plain ones do. */
// run: -n 2
#include "mpi/files/files.h"

#define WORLD MPI_COMM_WORLD

enum { WORDS = 3, ROOM = 1000 };

static int out[WORDS], in[WORDS], other;
static MPI_Request request;
static MPI_Status status;

/* Each transfer has its own data, so that none passes on what an earlier one left. */
static void renew(void)
{
    static int turn;
    turn++;
    for (int word = 0; word < WORDS; word++) {
        out[word] = 100 * turn + 10 * rank + word;
        in[word] = -1;
    }
}

static void expect_data_of(int sender)
{
    for (int word = 0; word < WORDS; word++)
        EXPECT_EQUAL(in[word], out[word] + 10 * (sender - rank));
    renew();
}

/* Waits for `request`, of any kind, or for nothing if it is null. */
static void finish(void)
{
    OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
    if (request != MPI_REQUEST_NULL)
        MPI_Request_free(&request);
}

typedef int blocking_send(const void *, MPI_Count, MPI_Datatype, int, int, MPI_Comm);
typedef int started_send(const void *, MPI_Count, MPI_Datatype, int, int, MPI_Comm, MPI_Request *);

static void send_in_mode(blocking_send *blocking, started_send *nonblocking,
                         started_send *persistent)
{
    for (int form = 0; form < 3; form++) {
        MPI_Request receive;
        MPI_Irecv_c(in, WORDS, MPI_INT, other, form, WORLD, &receive);
        MPI_Barrier(WORLD);
        if (form == 0)
            blocking(out, WORDS, MPI_INT, other, form, WORLD);
        else
            (form == 1 ? nonblocking : persistent)(out, WORDS, MPI_INT, other, form, WORLD,
                                                   &request);
        if (form == 2)
            MPI_Start(&request);
        finish();
        MPI_Wait(&receive, &status);
        EXPECT_EQUAL(count_of(&status, MPI_INT), WORDS);
        expect_data_of(other);
    }
}

static void send_in_every_mode(void)
{
    static char buffers[3][ROOM];
    void *detached[3];
    MPI_Count sizes[3];
    MPI_Session session;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Buffer_attach_c(buffers[0], ROOM);
    MPI_Comm_attach_buffer_c(MPI_COMM_SELF, buffers[1], ROOM - 1);
    MPI_Session_attach_buffer_c(session, buffers[2], ROOM - 2);
    send_in_mode(MPI_Send_c, MPI_Isend_c, MPI_Send_init_c);
    send_in_mode(MPI_Bsend_c, MPI_Ibsend_c, MPI_Bsend_init_c);
    send_in_mode(MPI_Rsend_c, MPI_Irsend_c, MPI_Rsend_init_c);
    send_in_mode(MPI_Ssend_c, MPI_Issend_c, MPI_Ssend_init_c);
    MPI_Buffer_detach_c(&detached[0], &sizes[0]);
    MPI_Comm_detach_buffer_c(MPI_COMM_SELF, &detached[1], &sizes[1]);
    MPI_Session_detach_buffer_c(session, &detached[2], &sizes[2]);
    for (int each = 0; each < LENGTH(buffers); each++)
        EXPECT(detached[each] == buffers[each] && sizes[each] == ROOM - each);
    MPI_Session_finalize(&session);
}

static void receive_in_every_way(void)
{
    for (int way = 0; way < 4; way++) {
        MPI_Request send;
        MPI_Message message;
        MPI_Isend(out, WORDS, MPI_INT, other, way, WORLD, &send);
        if (way == 0) {
            MPI_Recv_init_c(in, WORDS, MPI_INT, other, way, WORLD, &request);
            MPI_Start(&request);
        } else if (way == 3) {
            MPI_Recv_c(in, WORDS, MPI_INT, other, way, WORLD, &status);
        } else {
            MPI_Mprobe(other, way, WORLD, &message, &status);
            OK(way == 1 ? MPI_Mrecv_c(in, WORDS, MPI_INT, &message, &status)
                        : MPI_Imrecv_c(in, WORDS, MPI_INT, &message, &request));
        }
        finish();
        MPI_Wait(&send, &status);
        expect_data_of(other);
    }
}

/* Makes a call that may start `request`, after which `in` has the sender's data. */
#define GETS(sender, call) (OK(call), finish(), expect_data_of(sender))

static void send_and_receive(void)
{
    GETS(other, MPI_Sendrecv_c(out, WORDS, MPI_INT, other, 0, in, WORDS, MPI_INT, other, 0, WORLD,
                               &status));
    GETS(other, MPI_Isendrecv_c(out, WORDS, MPI_INT, other, 0, in, WORDS, MPI_INT, other, 0, WORLD,
                                &request));
    memcpy(in, out, sizeof in);
    GETS(other, MPI_Sendrecv_replace_c(in, WORDS, MPI_INT, other, 0, other, 0, WORLD, &status));
    memcpy(in, out, sizeof in);
    GETS(other, MPI_Isendrecv_replace_c(in, WORDS, MPI_INT, other, 0, other, 0, WORLD, &request));

    MPI_Request send;
    MPI_Psend_init_c(out, WORDS, 1, MPI_INT, other, 0, WORLD, MPI_INFO_NULL, &send);
    MPI_Precv_init_c(in, 1, WORDS, MPI_INT, other, 0, WORLD, MPI_INFO_NULL, &request);
    MPI_Startall(2, (MPI_Request[]){send, request});
    MPI_Pready_range(0, WORDS - 1, send);
    GETS(other, MPI_Wait(&send, &status));
    MPI_Request_free(&send);
}

static void pack_and_measure(void)
{
    char packed[ROOM];
    MPI_Count end = 0, place = 0, bytes, lower, extent;
    MPI_Pack_c(out, WORDS, MPI_INT, packed, ROOM, &end, WORLD);
    GETS(rank, MPI_Unpack_c(packed, end, &place, in, WORDS, MPI_INT, WORLD));
    MPI_Pack_external_c("external32", out, WORDS, MPI_INT, packed, ROOM, &end);
    GETS(rank, MPI_Unpack_external_c("external32", packed, end, &place, in, WORDS, MPI_INT));
    EXPECT(place == 2 * sizeof in && end == place);
    MPI_Pack_external_size_c("external32", 1L << 32, MPI_LONG, &bytes);
    EXPECT_EQUAL(bytes, 4L << 32);
    in[0] = in[1] = in[2] = 0;
    GETS(rank, MPI_Reduce_local_c(out, in, WORDS, MPI_INT, MPI_SUM));

    MPI_Datatype row, wide;
    MPI_Type_contiguous_c(1L << 32, MPI_INT, &row);
    MPI_Type_create_resized_c(row, -(1L << 33), 1L << 40, &wide);
    MPI_Type_size_x(wide, &bytes);
    EXPECT_EQUAL(bytes, 4L << 32);
    MPI_Type_get_extent_x(wide, &lower, &extent);
    EXPECT(lower == -(1L << 33) && extent == 1L << 40);
    MPI_Type_get_true_extent_x(wide, &lower, &extent);
    EXPECT(lower == 0 && extent == bytes);
    MPI_Type_free(&row);
    MPI_Type_free(&wide);
}

#define OUT out, WORDS, MPI_INT
#define IN in, WORDS, MPI_INT
#define TARGET other, 0, WORDS, MPI_INT

static void use_a_window(void)
{
    int *memory, *found;
    MPI_Aint bytes, unit;
    MPI_Win win;
    MPI_Win_allocate_c(sizeof in, 1L << 32, MPI_INFO_NULL, WORLD, &memory, &win);
    MPI_Win_shared_query_c(win, rank, &bytes, &unit, &found);
    EXPECT(bytes == sizeof in && unit == 1L << 32 && found == memory);
    MPI_Win_lock_all(0, win);
    MPI_Put_c(OUT, TARGET, win);
    MPI_Win_flush(other, win);
    MPI_Get_c(IN, TARGET, win);
    GETS(rank, MPI_Win_flush(other, win));
    MPI_Accumulate_c(OUT, TARGET, MPI_REPLACE, win);
    MPI_Get_accumulate_c(OUT, IN, TARGET, MPI_NO_OP, win);
    GETS(rank, MPI_Win_flush(other, win));
    MPI_Rput_c(OUT, TARGET, win, &request);
    finish();
    MPI_Win_flush(other, win);
    GETS(rank, MPI_Rget_c(IN, TARGET, win, &request));
    MPI_Raccumulate_c(OUT, TARGET, MPI_REPLACE, win, &request);
    finish();
    GETS(rank, MPI_Rget_accumulate_c(OUT, IN, TARGET, MPI_NO_OP, win, &request));
    MPI_Get_accumulate_c(OUT, IN, TARGET, MPI_REPLACE, win);
    MPI_Win_flush(other, win);
    MPI_Get_accumulate_c(OUT, IN, TARGET, MPI_NO_OP, win);
    GETS(rank, MPI_Win_unlock_all(win));
    MPI_Win_free(&win);
}

static void rewind_file(MPI_File file)
{
    finish();
    publish(file);
    OK(MPI_File_seek(file, rank * WORDS, MPI_SEEK_SET));
    OK(MPI_File_seek_shared(file, 0, MPI_SEEK_SET));
}

#define WRITE_AND_READ(writing, reading)                                                           \
    (rewind_file(file), OK(writing), rewind_file(file), GETS(rank, reading))

static void use_a_file(void)
{
    MPI_File file = open_file("data", SCRATCH);
    MPI_Offset at = rank * WORDS;
    MPI_Count extent;
    OK(MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "external32", MPI_INFO_NULL));
    OK(MPI_File_get_type_extent_c(file, MPI_LONG, &extent));
    EXPECT_EQUAL(extent, 4);
#define IN_STYLE(i, style, result, ...)                                                            \
    WRITE_AND_READ(MPI_File_##i##write##style##_c(__VA_ARGS__, OUT, result),                       \
                   MPI_File_##i##read##style##_c(__VA_ARGS__, IN, result))
#define IN_BOTH_FORMS(style, ...)                                                                  \
    (IN_STYLE(, style, &status, __VA_ARGS__), IN_STYLE(i, style, &request, __VA_ARGS__))
#define SPLIT(style, ...)                                                                          \
    WRITE_AND_READ(MPI_File_write##style##_begin_c(__VA_ARGS__, OUT) ||                            \
                       MPI_File_write##style##_end(file, out, &status),                            \
                   MPI_File_read##style##_begin_c(__VA_ARGS__, IN) ||                              \
                       MPI_File_read##style##_end(file, in, &status))
    IN_BOTH_FORMS(, file);
    IN_BOTH_FORMS(_all, file);
    IN_BOTH_FORMS(_at, file, at);
    IN_BOTH_FORMS(_at_all, file, at);
    IN_STYLE(, _ordered, &status, file);
    SPLIT(_all, file);
    SPLIT(_at_all, file, at);
    SPLIT(_ordered, file);
    OK(MPI_File_close(&file));

    OK(MPI_File_open(MPI_COMM_SELF, rank ? "second" : "first", SCRATCH, MPI_INFO_NULL, &file));
    IN_BOTH_FORMS(_shared, file);
    OK(MPI_File_close(&file));
}

int main(void)
{
    start_in_new_folder(MPI_THREAD_SINGLE);
    other = !rank;
    request = MPI_REQUEST_NULL;
    renew();
    send_in_every_mode();
    receive_in_every_way();
    send_and_receive();
    pack_and_measure();
    use_a_window();
    use_a_file();
    return finish_in_folder();
}

#include "streams.h"

TEST(addresses_round_trip_through_parse_and_format)
{
    static const char *const texts[] = {"127.0.0.1:80",
                                        "0.0.0.0:0",
                                        "255.255.255.255:65535",
                                        "[::1]:443",
                                        "[::]:0",
                                        "[2001:db8::7]:1",
                                        "[::ffff:10.0.0.1]:22",
                                        "[fe80::1%lo]:80",
                                        "[fe80::1%4000000000]:80",
                                        "unix:/run/a b:1",
                                        "unix:relative",
                                        "unix:@abstract"};
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++) {
        weft_address address = parse_address(texts[i]);
        weft_address_text text = weft_address_format(&address);
        ck_assert_str_eq(text.text, texts[i]);
    }
    weft_address address = parse_address("[2001:0DB8:0:0:0:0:0:7]:0080");
    ck_assert(!strcmp(weft_address_format(&address).text, "[2001:db8::7]:80"));
    ck_assert(weft_address_port(&address) == 80 && address.size == sizeof address.ipv6);
    ASSERT_OK(weft_address_ip(&address, "::1", 7));
    ck_assert(!strcmp(weft_address_format(&address).text, "[::1]:7"));
    ck_assert(!strcmp(weft_address_format(&(weft_address){0}).text, "?"));
}

TEST(invalid_addresses_are_rejected)
{
    static const char *const texts[] = {
        "",
        ":",
        ":80",
        "127.0.0.1",
        "127.0.0.1:",
        "127.0.0.1:65536",
        "127.0.0.1:-1",
        "127.0.0.1:+1",
        "127.0.0.1: 1",
        "127.0.0.1:1x",
        "127.0.0.1:99999999999999999999999",
        "127.1:80",
        "256.0.0.1:80",
        "localhost:80",
        "::1:80",
        "[::1]",
        "[::1:80",
        "[]:80",
        "[:80",
        "[127.0.0.1]:80",
        "[::1%]:80",
        "1.2.3.4%lo:80",
        "unix:",
        "unix:@",
        "[0000000000000000000000000000000000000000000000000000000000000000000000::1]:1"};
    weft_address address;
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++) {
        address = parse_address("1.2.3.4:5");
        ck_assert_msg(weft_address_parse(&address, texts[i]) == -EINVAL, "%s", texts[i]);
        ck_assert(address.size == 0 && address.any.sa_family == AF_UNSPEC);
    }
    ASSERT_STATUS(weft_address_parse(&address, "[fe80::1%nowhere]:1"), -ENODEV);
    ASSERT_STATUS(weft_address_local(&address, -ENOTSUP), -ENOTSUP);
    ASSERT_STATUS(weft_address_peer(&address, 9999), -EBADF);
}

TEST_ROUNDS(a_unix_path_may_have_at_most_107_bytes, 2)
{
    char path[110] = "@";
    memset(path + round, 'p', 107);
    weft_address address;
    ASSERT_OK(weft_address_unix(&address, path));
    ck_assert(!strcmp(weft_address_format(&address).text + strlen("unix:"), path));
    path[round + 107] = 'p';
    ASSERT_STATUS(weft_address_unix(&address, path), -ENAMETOOLONG);
}

ro fi sa
bu fi le
ro bi ni
bu bi sa
fi ni
bi le
ro fi le
bu bi ni

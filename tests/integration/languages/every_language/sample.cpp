#include <bits/stdc++.h>
using namespace std;

int main(int argc, char **argv)
{
    string mode = argv[1];
    cout << "Maß 東";
    if (mode == "copy") {
        ofstream("Maß 東.txt") << "Maß 東: " << ifstream("Größe 京.txt").rdbuf();
        for (int i = 2; i < argc; i++)
            cout << '[' << argv[i] << ']';
        time_t moment = 1700000000;
        cout << '\n' << cin.rdbuf() << put_time(localtime(&moment), "%H:%M") << '\n';
    } else if (mode == "fail") {
        cerr << "kaputt 東\n";
        return 3;
    } else if (mode == "spin") {
        ofstream("started").close();
        for (volatile bool forever = true; forever;) {
        }
    } else if (mode == "hoard") {
        vector<string> blocks(256, string(8 << 20, 'x'));
        cout << blocks[argc][argc];
    }
}
